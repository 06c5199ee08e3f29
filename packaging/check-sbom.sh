#!/bin/bash
# Usage: check-sbom.sh IMAGE SBOM
# Fails unless the SBOM lists exactly the files of the image's archive, with their checksums, and each
# file either belongs to a package in the SBOM or is rota's own.
set -euo pipefail
export LC_ALL=C

image=${1:?usage: check-sbom.sh IMAGE SBOM}
sbom=${2:?usage: check-sbom.sh IMAGE SBOM}
own='usr/bin/rota|etc/nsswitch\.conf|var/lib/dpkg/(status|info/[^/]+\.md5sums)'
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"$(dirname "$0")/unpack.sh" "$image" "$work/root"

# Each line of these two is a checksum, two spaces and a path.
(cd "$work/root" && find . -type f -printf '%P\0' | xargs -0 sha256sum) | sort >"$work/found"
jq -r '.files[] | "\(.checksums[] | select(.algorithm == "SHA256").checksumValue)  \(.fileName)"' "$sbom" |
    sort >"$work/listed"

jq -r '
    INDEX(.files[]; .SPDXID) as $files
    | INDEX(.packages[] | select(.primaryPackagePurpose != "CONTAINER"); .SPDXID) as $packages
    | .relationships[]
    | select(.relationshipType == "CONTAINS" and $packages[.spdxElementId])
    | $files[.relatedSpdxElement].fileName // empty' "$sbom" | sort -u >"$work/owned"

{
    comm -23 "$work/found" "$work/listed" | sed -E 's/^\S+  (.*)/\1 is not in the SBOM with its checksum/'
    comm -13 "$work/found" "$work/listed" | sed -E 's/^\S+  (.*)/\1 is not in the image with its checksum/'
    cut -d ' ' -f 3- "$work/found" | sort | comm -23 - "$work/owned" |
        sed -E "\\#^($own)\$#d; s/\$/ belongs to no package in the SBOM/"
} >"$work/faults"

if [[ -s $work/faults ]]; then
    cat "$work/faults" >&2
    echo "check-sbom.sh: the SBOM does not describe $image" >&2
    exit 1
fi
echo "The SBOM matches all $(wc -l <"$work/found") files of $image."
