#!/bin/bash
# Usage: release.sh AGENT REGISTRY FOLDER [URL]
# Puts a release for this machine's architecture into FOLDER, and publishes nothing. If FOLDER has the
# same version from a machine of another architecture, the krew manifest and the checksums cover both.
# URL is where the files will be downloaded from. By default it is FOLDER itself.
set -euo pipefail

die() {
    echo "release.sh: $*" >&2
    exit 1
}

(($# == 3 || $# == 4)) || die "usage: release.sh AGENT REGISTRY FOLDER [URL]"
agent=$1 registry=${2%/} folder=$(realpath -m "$3")
url=${4:-file://$folder}
here=$(dirname "$(realpath "$0")")
version=$("$here/version.sh")
architecture=$(dpkg --print-architecture)

[[ $registry =~ ^[a-z0-9][a-z0-9.-]*(:[0-9]+)?(/[a-z0-9][a-z0-9._-]*)*$ ]] ||
    die "the registry must be HOST[:PORT][/PATH] in lower case, such as registry.example/team"
built=$("$agent" --version)
[[ $built == "rota $version" ]] || die "the chart is for $version, but $agent is $built"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$folder"

image=$folder/rota-$version-image-$architecture.tar
"$here/image.sh" "$agent" "$image" "$registry"
"$here/plugin.sh" "$image" "$folder/kubectl-rota-$version-linux-$architecture.tar.gz"

# The chart and the manifest name the published image, and drop the advice to build one.
cp -r "$here/../charts/rota" "$work/rota"
sed -i "/^image:/,/^  repository:/{/^ *#/d; s|^  repository:.*|  repository: $registry/rota|}" \
    "$work/rota/values.yaml"
helm package "$work/rota" --destination "$folder" >/dev/null
"$here/../deploy/render.sh" --set "image.repository=$registry/rota" |
    sed '1s/ Set the image.*//' >"$folder/rota-$version.yaml"

cd "$folder"
plugins=("kubectl-rota-$version"-linux-*.tar.gz)
"$here/krew.sh" "$version" "$url" "${plugins[@]}" >"rota-$version-krew.yaml"
sha256sum "${plugins[@]}" "rota-$version"{-image-*.tar,.tgz,.yaml,-krew.yaml} |
    tee "rota-$version.sha256"
