#!/bin/bash
# Usage: sbom.sh IMAGE SBOM
# Has syft describe an image's archive in SPDX, and checks the result against the image's files.
set -euo pipefail

image=${1:?usage: sbom.sh IMAGE SBOM}
sbom=${2:?usage: sbom.sh IMAGE SBOM}
here=$(dirname "$0")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# syft's other catalogers would list libsystemd a second time, by a note in the library.
cat >"$work/syft.yaml" <<END
check-for-app-update: false
default-catalogers: [dpkg-db-cataloger, file]
cache: {dir: "$work/cache"}
file:
  metadata: {selection: all, digests: [sha1, sha256]}
source: {name: rota, version: "$("$here/version.sh")"}
END
# Neither the user's settings for syft nor their variables apply.
env -i PATH="$PATH" HOME="$work" TMPDIR="$work" \
    syft scan --config "$work/syft.yaml" --output spdx-json "oci-archive:$image" >"$work/all.json"

# syft also lists folders and links as files, with a checksum of zeros.
jq '.files |= map(select(any(.checksums[]; .algorithm == "SHA256")))' "$work/all.json" >"$work/sbom.json"
"$here/check-sbom.sh" "$image" "$work/sbom.json"
cp "$work/sbom.json" "$sbom"
