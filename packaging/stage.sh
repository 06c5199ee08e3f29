#!/bin/bash
# Usage: stage.sh AGENT ROOT
# Lays out the image's files in the new folder ROOT, from the Debian or Ubuntu system that built AGENT.
# libcurl and libmicrohttpd are those of libraries.sh. That needs a network, unless ROTA_IMAGE_LIBRARIES
# holds what it has printed.
set -euo pipefail
umask 022

agent=${1:?usage: stage.sh AGENT ROOT}
root=${2:?usage: stage.sh AGENT ROOT}
packages=(base-files ca-certificates)
folders=${ROTA_IMAGE_LIBRARIES:-$("$(dirname "$0")/libraries.sh")}
mapfile -t rebuilt < <(sort <<<"$folders")

# dpkg may know a file by its name from before /lib moved into /usr.
package_of() {
    local file
    file=$(realpath "$1")
    { dpkg-query --search "$file" 2>/dev/null || dpkg-query --search "${file#/usr}"; } |
        tail -n 1 | sed 's/: .*//'
}

stage_agent() {
    install -D --strip "$agent" "$root/usr/bin/rota"
    ln -s rota "$root/usr/bin/kured"
}

stage_libraries() {
    local libraries library
    libraries=$(LD_LIBRARY_PATH=$(IFS=: && echo "${rebuilt[*]/%//lib}") ldd -r "$agent" 2>&1)
    if grep -E 'not found|undefined symbol|no version information|libasan' <<<"$libraries" >&2; then
        echo "stage.sh: $agent is not a release build with all of its libraries" >&2
        exit 1
    fi
    mkdir "$root/usr/lib" "$root/usr/lib64"
    ln -s usr/lib usr/lib64 "$root"
    while read -r library; do
        if grep -qxF "${library%/lib/*}" <<<"$folders"; then
            install -D -t "$root/usr/lib/$(gcc -print-multiarch)" "$library"
        else
            install -D "$library" "$root$library"
            packages+=("$(package_of "$library")")
        fi
    done < <(sed -nE 's|^[^/]*(/.*) \(0x.*|\1|p' <<<"$libraries")
}

stage_data() {
    # Not this machine's bundle, which may trust private authorities.
    mkdir -p "$root/etc/ssl/certs"
    awk 1 /usr/share/ca-certificates/mozilla/*.crt >"$root/etc/ssl/certs/ca-certificates.crt"

    mkdir -p "$root/usr/share"
    cp -a /usr/share/zoneinfo "$root/usr/share"
    rm -rf "$root"/usr/share/zoneinfo/{right,posix,localtime}
    packages+=(tzdata)
    if dpkg-query --listfiles tzdata-legacy &>/dev/null; then
        packages+=(tzdata-legacy)
    fi

    echo 'hosts: files dns' >"$root/etc/nsswitch.conf"
}

# What scanners and licences ask for.
stage_records() {
    local package folder
    cp -L /etc/os-release /etc/debian_version "$root/etc"
    cp -a /usr/share/common-licenses "$root/usr/share"
    mkdir -p "$root/var/lib/dpkg"
    while read -r package; do
        { dpkg-query --status "$package" && echo; } >>"$root/var/lib/dpkg/status"
        package=${package%:*}
        if [[ -e /usr/share/doc/$package/copyright ]]; then
            install -D -m 644 {,"$root"}"/usr/share/doc/$package/copyright"
        fi
    done < <(printf '%s\n' "${packages[@]}" | sort -u)
    for folder in "${rebuilt[@]}"; do
        { cat "$folder/status" && echo; } >>"$root/var/lib/dpkg/status"
        package=$(sed -n 's/^Package: //p' "$folder/status")
        install -D -m 644 -t "$root/usr/share/doc/$package" "$folder/copyright"
    done
}

mkdir "$root"
stage_agent
stage_libraries
stage_data
stage_records
