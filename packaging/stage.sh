#!/bin/bash
# Usage: stage.sh [--no-data] PROGRAM ROOT
# Lays out the image's files in the new folder ROOT, with PROGRAM as /usr/bin/rota. --no-data leaves out
# the certificates and the time zones.
#
# No file comes from this machine: all are those of download.sh and libraries.sh. These need a network,
# unless ROTA_IMAGE_PACKAGES and ROTA_IMAGE_LIBRARIES hold what they have printed.
set -euo pipefail
shopt -s inherit_errexit
umask 022
export LC_ALL=C

die() {
    echo "stage.sh: $*" >&2
    exit 1
}

with_data=yes
if [[ ${1:-} == --no-data ]]; then
    with_data=
    shift
fi
(($# == 2)) || die "usage: stage.sh [--no-data] PROGRAM ROOT"
program=$(realpath "$1") root=$2
here=$(dirname "$0")
multiarch=$(gcc -print-multiarch)
downloaded=${ROTA_IMAGE_PACKAGES:-$("$here/download.sh")}
rebuilt=${ROTA_IMAGE_LIBRARIES:-$("$here/libraries.sh")}

declare -A folders # From a package's name to its folder.
declare -A owners  # From each folder that may hold libraries to its package.
declare -A staged  # From a package's name to the paths that it has in ROOT, one on each line.

read_folders() {
    local folder package place
    while read -r folder; do
        package=$(sed -n 's/^Package: //p' "$folder/status")
        folders[$package]=$folder
        for place in "$folder"/{lib,files/{lib,usr/lib}/"$multiarch"}; do
            [[ ! -d $place ]] || owners[$place]=$package
        done
    done <<<"$downloaded"$'\n'"$rebuilt"
}

# take PACKAGE FILE PATH [MODE]: copies FILE to PATH in the image, as a file of PACKAGE.
take() {
    install -D -m "${4:-644}" "$2" "$root/$3"
    staged[$1]+=$3$'\n'
}

# take_folder PACKAGE PATH: the same for a folder. It leaves out the second and third copy of the time
# zones, and a link to /etc/localtime, which the image does not have.
take_folder() {
    local paths path
    paths=$(tar -C "${folders[$1]}/files" --exclude="$2"/{right,posix,localtime} -c "$2" |
        tar -C "$root" --no-same-owner -xv)
    while read -r path; do
        [[ -L $root/$path || -d $root/$path ]] || staged[$1]+=$path$'\n'
    done <<<"$paths"
}

stage_program() {
    install -D --strip "$program" "$root/usr/bin/rota"
    ln -s rota "$root/usr/bin/kured"
}

# The image's own loader finds the libraries and binds every symbol, as `ldd -r` would.
stage_libraries() {
    local interpreter loader search trace library package
    interpreter=$(readelf --program-headers "$program" | sed -n 's/.*interpreter: \(.*\)]/\1/p')
    loader=$(find "${!owners[@]}" -maxdepth 1 -type f -name "${interpreter##*/}")
    [[ $loader ]] || die "$program is not linked dynamically with this architecture's glibc"
    search=$(IFS=: && echo "${!owners[*]}")
    if ! trace=$(env -i LD_TRACE_LOADED_OBJECTS=1 LD_BIND_NOW=1 LD_WARN=1 \
        "$loader" --inhibit-cache --library-path "$search" "$program" 2>&1) ||
        grep -qE 'not found|undefined symbol|no version information' <<<"$trace"; then
        die "$program does not run on the image's libraries:"$'\n'"$trace"
    fi

    mkdir "$root/usr/lib" "$root/usr/lib64"
    ln -s usr/lib usr/lib64 "$root"
    while read -r library; do
        # The loader falls back on this machine's folders.
        package=${owners[${library%/*}]:-}
        [[ $package ]] || die "$program needs ${library##*/}, which is in none of the image's" \
            "packages. Use a release build, or add the package to download.sh"
        if [[ $library == "$loader" ]]; then
            take "$package" "$library" "usr${interpreter#/usr}" 755
        else
            take "$package" "$library" "usr/lib/$multiarch/${library##*/}" 755
        fi
    done < <(sed -nE 's/^\s*(.* => )?(\/.*) \(0x.*/\2/p' <<<"$trace")
}

stage_data() {
    local bundle=etc/ssl/certs/ca-certificates.crt
    mkdir -p "$root/${bundle%/*}"
    awk 1 "${folders[ca-certificates]}"/files/usr/share/ca-certificates/mozilla/*.crt >"$root/$bundle"
    staged[ca-certificates]=$bundle$'\n'

    take_folder tzdata usr/share/zoneinfo
    [[ -z ${folders[tzdata-legacy]:-} ]] || take_folder tzdata-legacy usr/share/zoneinfo
    echo 'hosts: files dns' >"$root/etc/nsswitch.conf"
}

# Scanners tell the distribution by these files, and the packages' licences refer to the common ones.
stage_base() {
    local files=${folders[base-files]}/files
    take base-files "$files/usr/lib/os-release" etc/os-release
    take base-files "$files/etc/debian_version" etc/debian_version
    take_folder base-files usr/share/common-licenses
}

# Scanners read each package's version from `status`, and its files from `info`.
stage_records() {
    local package folder copyright
    mkdir -p "$root/var/lib/dpkg/info"
    for package in $(printf '%s\n' "${!staged[@]}" | sort); do
        folder=${folders[$package]} copyright=usr/share/doc/$package/copyright
        if [[ -d $folder/files ]]; then
            take "$package" "$folder/files/$copyright" "$copyright"
        else
            take "$package" "$folder/copyright" "$copyright"
        fi
        { cat "$folder/status" && echo; } >>"$root/var/lib/dpkg/status"
        printf %s "${staged[$package]}" | sort | env -C "$root" xargs -d '\n' md5sum \
            >"$root/var/lib/dpkg/info/$package.md5sums"
    done
}

mkdir "$root"
read_folders
stage_program
stage_libraries
stage_base
[[ -z $with_data ]] || stage_data
stage_records
