#!/bin/bash
# Usage: pack.sh ROOT NAME:TAG ARCHIVE ENTRYPOINT...
# Packs a folder as a one-layer OCI archive, with no container engine and without root.
set -euo pipefail
shopt -s inherit_errexit

root=$1 reference=$2 archive=$3
shift 3
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
image=(--image "$work/layout:$reference")
created=$(date -u -d "@${SOURCE_DATE_EPOCH:-0}" +%FT%TZ)
reproducible=(--sort=name --owner=0 --group=0 --numeric-owner "--mtime=@${SOURCE_DATE_EPOCH:-0}")

blob() { echo "$work/layout/blobs/${1/://}"; }

# store FILE: moves it among the blobs, and prints its digest and size as JSON.
store() {
    local digest
    digest=sha256:$(sha256sum <"$1" | cut -d ' ' -f 1)
    printf '{"digest": "%s", "size": %d}' "$digest" "$(stat -c %s "$1")"
    mv "$1" "$(blob "$digest")"
}

# umoci takes no layer that is already compressed, and its own gzip is a tenth larger than libdeflate's.
recompress_layer() {
    local index=$work/layout/index.json layer manifest
    libdeflate-gzip -12 -c <"$work/layer.tar" >"$work/layer.tar.gz"
    layer=$(store "$work/layer.tar.gz")
    jq -c ".layers[0] += $layer" "$(blob "$(jq -r '.manifests[0].digest' "$index")")" >"$work/manifest"
    manifest=$(store "$work/manifest")
    jq -c ".manifests[0] += $manifest" "$index" >"$work/index"
    mv "$work/index" "$index"
}

tar -C "$root" "${reproducible[@]}" -cf "$work/layer.tar" .
umoci init --layout "$work/layout"
umoci new "${image[@]}"
umoci raw add-layer "${image[@]}" --history.created "$created" "$work/layer.tar"
umoci config "${image[@]}" --no-history --created "$created" \
    --config.env PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin \
    "${@/#/--config.entrypoint=}"
recompress_layer
umoci gc --layout "$work/layout"
tar -C "$work/layout" "${reproducible[@]}" -cf "$archive" oci-layout index.json blobs
