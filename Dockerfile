# The same files as `./dev image`, for those who have a container engine:
#   docker buildx build --platform linux/amd64,linux/arm64 --tag REGISTRY/rota:0.1.0 --push .
FROM debian:bookworm AS build
RUN apt-get update && apt-get upgrade -y && apt-get install -y --no-install-recommends \
    ca-certificates cmake gcc libc6-dev libcap-dev libcjson-dev libcurl4-openssl-dev \
    libmicrohttpd-dev libpcre2-dev libsystemd-dev ninja-build pkgconf tzdata
WORKDIR /src
COPY . .
RUN cmake -S . -B /build -G Ninja && cmake --build /build --target rota \
    && packaging/stage.sh /build/rota /image

FROM scratch
COPY --from=build /image /
ENTRYPOINT ["/usr/bin/rota"]
