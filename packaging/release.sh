#!/bin/bash
# Usage: release.sh BUILD REGISTRY FOLDER [URL]
# Puts a release of the programs in the folder BUILD into FOLDER, and publishes nothing. If FOLDER has the
# same version from another architecture, or from macos.sh, the krew manifest and the checksums cover it.
# URL is where the files will be downloaded from. By default it is FOLDER itself.
set -euo pipefail

die() {
    echo "release.sh: $*" >&2
    exit 1
}

(($# == 3 || $# == 4)) || die "usage: release.sh BUILD REGISTRY FOLDER [URL]"
agent=$1/rota plugin=$1/plugin/kubectl-rota registry=${2%/} folder=$(realpath -m "$3")
url=${4:-file://$folder}
here=$(dirname "$(realpath "$0")")
version=$("$here/version.sh")
architecture=$(dpkg --print-architecture)

[[ $registry =~ ^[a-z0-9][a-z0-9.-]*(:[0-9]+)?(/[a-z0-9][a-z0-9._-]*)*$ ]] ||
    die "the registry must be HOST[:PORT][/PATH] in lower case, such as registry.example/team"
for program in "$agent" "$plugin"; do
    built=$("$program" --version)
    [[ $built == "rota $version" ]] || die "the chart is for $version, but $program is $built"
done

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$folder"

image=$folder/rota-$version-image-$architecture.tar
"$here/image.sh" "$agent" "$image" "$registry"
"$here/sbom.sh" "$image" "${image%.tar}.spdx.json"
"$here/plugin.sh" "$plugin" "$folder/kubectl-rota-$version-linux-$architecture.tar.gz"

# The chart and the manifest name the published image, and drop the advice to build one.
cp -r "$here/../charts/rota" "$work/rota"
sed -i "/^image:/,/^  repository:/{/^ *#/d; s|^  repository:.*|  repository: $registry/rota|}" \
    "$work/rota/values.yaml"
helm package "$work/rota" --destination "$folder" >/dev/null
"$here/../deploy/render.sh" --set "image.repository=$registry/rota" |
    sed '1s/ Set the image.*//' >"$folder/rota-$version.yaml"

cd "$folder"
shopt -s nullglob
plugins=("kubectl-rota-$version"-{linux,darwin}-*.tar.gz)
"$here/krew.sh" "$version" "$url" "${plugins[@]}" >"rota-$version-krew.yaml"
sha256sum "${plugins[@]}" "rota-$version"{-image-*.{tar,spdx.json},.tgz,.yaml,-krew.yaml} |
    tee "rota-$version.sha256"

for archive in "${plugins[@]}"; do
    tar -tzf "$archive" LICENSE &>/dev/null ||
        echo "$archive has no LICENSE, which krew's index needs. Put one in the project's root." >&2
done
