#!/bin/bash
# Usage: download.sh
# Downloads the distribution's current packages of the image's libraries and data, and installs none of
# them. Prints one folder of the cache for each, which holds:
#
#   package.deb  the package
#   files/       its files
#   status       its package record
set -euo pipefail
shopt -s inherit_errexit
umask 022

# shellcheck source=packaging/apt.sh
source "$(dirname "$(realpath "$0")")/apt.sh"
cache=${XDG_CACHE_HOME:-$HOME/.cache}/rota/packages
architecture=$(dpkg --print-architecture)
apt=(-c "$cache/apt/apt.conf")

# apt adds what these depend on. stage.sh takes only the files that the program loads.
libraries=(libc6 libcap2 libcjson1 libnghttp2-14 libpcre2-8-0 libssl3 libsystemd0)
data=(base-files ca-certificates tzdata)

die() {
    echo "download.sh: $*" >&2
    exit 1
}

check_security_updates() {
    # shellcheck disable=SC2016 # apt expands it.
    [[ $(apt-get "${apt[@]}" indextargets --format '$(RELEASE)') == *-security* ]] ||
        die "apt has no index of security updates. Add the distribution's -security suite to" \
            "/etc/apt/sources.list, or to debian.sources or ubuntu.sources in /etc/apt/sources.list.d"
}

# libraries.sh builds the upstream version whose headers are installed, so that must be the current one.
check_headers() {
    local package installed current
    for package in libcurl4-openssl-dev libmicrohttpd-dev; do
        installed=$(dpkg-query -Wf '${Version}' "$package:$architecture")
        current=$(apt-cache "${apt[@]}" show --no-all-versions "$package" | sed -n 's/^Version: //p')
        [[ ${installed%-*} == "${current%-*}" ]] ||
            die "this machine has $package $installed, but the current one is $current. Install that"
    done
}

package_names() {
    apt-get "${apt[@]}" --simulate --no-install-recommends install "${libraries[@]}" |
        awk '$1 == "Inst" { print $2 }'
    printf '%s\n' "${data[@]}"
    # Later releases keep names such as US/Eastern in a package of their own.
    apt-cache "${apt[@]}" pkgnames tzdata-legacy
}

# provide FILE: that is the name that apt gives the package, NAME_VERSION_ARCHITECTURE.deb.
provide() {
    local file=$1 folder=$cache/${1%.deb}
    if [[ ! -d $folder ]]; then
        echo "Downloading ${file%.deb} for the image" >&2
        rm -rf "$folder.work"
        mkdir "$folder.work"
        (
            cd "$folder.work"
            apt-get "${apt[@]}" -qq download "${file%%_*}" >&2
            mv "$file" package.deb
            dpkg-deb --extract package.deb files
            dpkg-deb --field package.deb | sed '/^Package:/a Status: install ok installed' >status
        )
        mv "$folder.work" "$folder"
    fi
    echo "$folder"
}

mkdir -p "$cache"
cd "$cache"
exec {lock}>lock
flock "$lock"
private_apt "$cache/apt" deb "$architecture"
check_security_updates
check_headers

files=$(package_names | xargs apt-get "${apt[@]}" download --print-uris | cut -d ' ' -f 2 | sort)
for file in $files; do
    provide "$file"
done
