#!/bin/bash
# Usage: plugin.sh PLUGIN ARCHIVE
# Packs the kubectl plugin for Linux, with the libraries that it loads and their licences. They come from
# the same packages as the image's.
set -euo pipefail
umask 022

program=${1:?usage: plugin.sh PLUGIN ARCHIVE}
archive=${2:?usage: plugin.sh PLUGIN ARCHIVE}
here=$(dirname "$0")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/root plugin=$work/plugin

"$here/stage.sh" --no-data "$program" "$root"
mkdir -p "$plugin"/{libexec,licences}
find "$root"/usr/{bin,lib,lib64} -type f -exec cp -t "$plugin/libexec" {} +
mv "$plugin"/libexec/ld-linux* "$plugin/libexec/ld.so"
cp -rL "$root"/usr/share/{doc/*,common-licenses} "$plugin/licences"
cp "$root/var/lib/dpkg/status" "$plugin/licences/packages"
[[ ! -f $here/../LICENSE ]] || install -m 644 "$here/../LICENSE" "$plugin"

# Two copies, because krew refuses an archive that holds a link.
install "$here/kubectl-rota.sh" "$plugin/kubectl-rota"
install "$here/kubectl-rota.sh" "$plugin/kubectl_complete-rota"

(
    cd "$plugin"
    LC_ALL=C
    tar --sort=name --owner=0 --group=0 --numeric-owner "--mtime=@${SOURCE_DATE_EPOCH:-0}" -c -- *
) | gzip -9n >"$archive"
