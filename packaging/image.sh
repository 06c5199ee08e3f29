#!/bin/bash
# Usage: image.sh AGENT ARCHIVE [REGISTRY]
# Builds the OCI archive of a release build. With no registry it has the chart's default name.
set -euo pipefail

agent=${1:?usage: image.sh AGENT ARCHIVE [REGISTRY]}
archive=${2:?usage: image.sh AGENT ARCHIVE [REGISTRY]}
limit_bytes=7000000
here=$(dirname "$0")
name=${3:-localhost}/rota:$("$here/version.sh")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"$here/stage.sh" "$agent" "$work/root"
"$here/pack.sh" "$work/root" "$name" "$archive" /usr/bin/rota

size=$(stat -c %s "$archive")
echo "$archive: $name, $size bytes"
if ((size > limit_bytes)); then
    echo "image.sh: that is over the limit of $limit_bytes bytes" >&2
    exit 1
fi
