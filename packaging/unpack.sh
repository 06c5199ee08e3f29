#!/bin/bash
# Usage: unpack.sh ARCHIVE ROOT
# Unpacks the files of an OCI archive into the new folder ROOT, as a container runtime would.
set -euo pipefail

archive=${1:?usage: unpack.sh ARCHIVE ROOT}
root=${2:?usage: unpack.sh ARCHIVE ROOT}
layout=$(mktemp -d)
trap 'rm -rf "$layout"' EXIT

tar -C "$layout" -xf "$archive"
umoci --log=error raw unpack --rootless --image "$layout:$(umoci list --layout "$layout")" "$root"
