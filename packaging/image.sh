#!/bin/bash
# Usage: image.sh AGENT ARCHIVE
# Builds the OCI archive of a release build, under the name that the chart uses by default.
set -euo pipefail

agent=${1:?usage: image.sh AGENT ARCHIVE}
archive=${2:?usage: image.sh AGENT ARCHIVE}
limit_bytes=12000000
here=$(dirname "$0")
version=$(sed -n 's/^appVersion: "\(.*\)"/\1/p' "$here/../charts/rota/Chart.yaml")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"$here/stage.sh" "$agent" "$work/root"
"$here/pack.sh" "$work/root" "localhost/rota:$version" "$archive" /usr/bin/rota

size=$(stat -c %s "$archive")
echo "$archive: localhost/rota:$version, $size bytes"
if ((size > limit_bytes)); then
    echo "image.sh: that is over the limit of $limit_bytes bytes" >&2
    exit 1
fi
