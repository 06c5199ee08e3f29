#!/bin/bash
# Usage: plugin.sh IMAGE ARCHIVE
# Packs the program of an image's archive, with its libraries and their licences, as the kubectl plugin.
set -euo pipefail
umask 022

image=${1:?usage: plugin.sh IMAGE ARCHIVE}
archive=${2:?usage: plugin.sh IMAGE ARCHIVE}
here=$(dirname "$0")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/root plugin=$work/plugin

"$here/unpack.sh" "$image" "$root"
mkdir -p "$plugin"/{libexec,licences}
find "$root"/usr/{bin,lib,lib64} -type f -exec cp -t "$plugin/libexec" {} +
mv "$plugin"/libexec/ld-linux* "$plugin/libexec/ld.so"
cp -rL "$root"/usr/share/{doc/*,common-licenses} "$plugin/licences"
cp "$root/var/lib/dpkg/status" "$plugin/licences/packages"

# Two copies, because krew refuses an archive that holds a link.
install "$here/kubectl-rota.sh" "$plugin/kubectl-rota"
install "$here/kubectl-rota.sh" "$plugin/kubectl_complete-rota"

tar -C "$plugin" --sort=name --owner=0 --group=0 --numeric-owner "--mtime=@${SOURCE_DATE_EPOCH:-0}" \
    -c kubectl-rota kubectl_complete-rota libexec licences | gzip -9n >"$archive"
