#!/bin/bash
# Usage: macos.sh FOLDER
# On a Mac, builds the kubectl plugin for its architecture, and puts the release's archive of it into
# FOLDER. Run `brew install cmake pkgconf cjson pcre2` first. The archive runs without Homebrew.
#
# This must work with macOS's bash 3.2 and BSD tools.
set -euo pipefail
umask 022

die() {
    echo "macos.sh: $*" >&2
    exit 1
}

(($# == 1)) || die "usage: macos.sh FOLDER"
[[ $(uname -s) == Darwin ]] || die "this runs only on macOS"
project=$(cd "$(dirname "$0")/.." && pwd)
version=$("$project/packaging/version.sh")
archive=$1/kubectl-rota-$version-darwin-$(uname -m | sed s/x86_64/amd64/).tar.gz
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
static=$work/static plugin=$work/plugin

# use_static FORMULA LIBRARY
# The linker prefers a shared library, so pkg-config is made to name a folder that has only the static one.
use_static() {
    local formula=$1 library=$2 prefix description
    prefix=$(brew --prefix "$formula")
    [[ -f $prefix/lib/lib$library.a ]] || die "$prefix has no lib$library.a. Run: brew install $formula"
    cp "$prefix/lib/lib$library.a" "$static"
    description=$(sed '/^Libs:/d' "$prefix/lib/pkgconfig/lib$library.pc")
    printf '%s\nLibs: -L%s -l%s\n' "$description" "$static" "$library" >"$static/lib$library.pc"

    mkdir -p "$plugin/licences/$formula"
    cp "$prefix"/LICEN[CS]E* "$plugin/licences/$formula"
}

check_program() {
    local foreign built
    foreign=$(otool -L "$1" | awk 'NR > 1 && $1 !~ "^/(usr/lib|System/Library)/" { print $1 }')
    [[ -z $foreign ]] || die "the plugin loads libraries that macOS does not have: $foreign"
    built=$("$1" --version)
    [[ $built == "rota $version" ]] || die "the chart is for $version, but the plugin is $built"
}

mkdir "$static"
use_static cjson cjson
use_static pcre2 pcre2-8
PKG_CONFIG_PATH=$static cmake -S "$project" -B "$work/build" -DROTA_AGENT=OFF -DCMAKE_BUILD_TYPE=Release
cmake --build "$work/build" --target kubectl-rota --parallel "$(getconf _NPROCESSORS_ONLN)"
check_program "$work/build/plugin/kubectl-rota"

# Two copies, because krew refuses an archive that holds a link.
cp "$work/build/plugin/kubectl-rota" "$plugin/kubectl-rota"
cp "$work/build/plugin/kubectl-rota" "$plugin/kubectl_complete-rota"
[[ ! -f $project/LICENSE ]] || cp "$project/LICENSE" "$plugin"

# Without the variable and --no-xattrs, tar adds entries for macOS's own metadata.
mkdir -p "$1"
(cd "$plugin" && COPYFILE_DISABLE=1 tar -cf - --no-xattrs --uid 0 --gid 0 --numeric-owner -- *) |
    gzip -9n >"$archive"
echo "$archive"
