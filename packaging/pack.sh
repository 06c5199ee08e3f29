#!/bin/bash
# Usage: pack.sh ROOT NAME:TAG ARCHIVE ENTRYPOINT...
# Packs a folder as a one-layer OCI archive, with no container engine and without root.
set -euo pipefail

root=$1 reference=$2 archive=$3
shift 3
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
image=(--image "$work/layout:$reference")
created=$(date -u -d "@${SOURCE_DATE_EPOCH:-0}" +%FT%TZ)
reproducible=(--sort=name --owner=0 --group=0 --numeric-owner "--mtime=@${SOURCE_DATE_EPOCH:-0}")

tar -C "$root" "${reproducible[@]}" -cf "$work/layer.tar" .
umoci init --layout "$work/layout"
umoci new "${image[@]}"
umoci raw add-layer "${image[@]}" --history.created "$created" "$work/layer.tar"
umoci config "${image[@]}" --no-history --created "$created" \
    --config.env PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin \
    "${@/#/--config.entrypoint=}"
umoci gc --layout "$work/layout"
tar -C "$work/layout" "${reproducible[@]}" -cf "$archive" oci-layout index.json blobs
