# The same files as `./dev image`, for those who have a container engine:
#   docker buildx build --no-cache --platform linux/amd64,linux/arm64 --tag REGISTRY/rota:0.3.0 --push .
# Without --no-cache, the engine may reuse a layer from before the latest security update.
FROM debian:bookworm AS build
WORKDIR /src
COPY packaging packaging
RUN apt-get update && bash -c 'source packaging/packages.sh && \
    apt-get install -y --no-install-recommends "${build_packages[@]}" "${stage_packages[@]}"'
# In a layer of its own, so that a change to the agent does not build the libraries again.
RUN packaging/libraries.sh
COPY . .
RUN cmake -S . -B build -G Ninja && cmake --build build --target rota \
    && packaging/stage.sh build/rota /image

FROM scratch
COPY --from=build /image /
ENTRYPOINT ["/usr/bin/rota"]
