#!/bin/bash
# Usage: push.sh REGISTRY FOLDER VERSION [HELM OPTION...]
# Pushes what `./dev release` put into FOLDER: the images of all architectures as REGISTRY/rota:VERSION,
# and the chart as REGISTRY/charts/rota. Log in with skopeo and with helm first.
set -euo pipefail

die() {
    echo "push.sh: $*" >&2
    exit 1
}

(($# >= 3)) || die "usage: push.sh REGISTRY FOLDER VERSION [HELM OPTION...]"
registry=${1%/} version=$3
name=$registry/rota:$version
cd "$2"
[[ -f rota-$version.sha256 ]] || die "$2 holds no release $version"
sha256sum --check --quiet "rota-$version.sha256"

layout=$(mktemp -d)
trap 'rm -rf "$layout"' EXIT

# Adds an archive's blobs to the layout, and prints its entry for the index of architectures.
add_image() {
    local architecture=${1##*-}
    tar -C "$layout" -xf "$1"
    jq --exit-status --arg name "$name" --arg architecture "${architecture%.tar}" '
        .manifests[] | select(.annotations["org.opencontainers.image.ref.name"] == $name)
        | {mediaType, digest, size, platform: {os: "linux", $architecture}}' "$layout/index.json" ||
        die "$1 was not built as $name"
}

index=application/vnd.oci.image.index.v1+json
for archive in "rota-$version"-image-*.tar; do
    add_image "$archive"
done | jq --slurp --arg type "$index" '{schemaVersion: 2, mediaType: $type, manifests: .}' >"$layout/all"
sum=$(sha256sum <"$layout/all" | cut -d ' ' -f 1)
jq --null-input --arg type "$index" --arg sum "$sum" --argjson size "$(stat -c %s "$layout/all")" \
    '{schemaVersion: 2, manifests: [{mediaType: $type, digest: "sha256:\($sum)", $size}]}' \
    >"$layout/index.json"
mv "$layout/all" "$layout/blobs/sha256/$sum"

# The image goes first, so that no chart names an image that is not there.
skopeo copy --all "oci:$layout" "docker://$name"
helm push "rota-$version.tgz" "oci://$registry/charts" "${@:4}"
