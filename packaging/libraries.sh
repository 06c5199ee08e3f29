#!/bin/bash
# Usage: libraries.sh
# Builds the image's libcurl and libmicrohttpd from the distribution's source packages, with only what
# rota uses. Prints one folder of the cache for each, which holds:
#
#   lib/       the library, which a program that was linked with the distribution's can load
#   status     its package record
#   copyright  its licences
set -euo pipefail
shopt -s inherit_errexit
umask 022

here=$(dirname "$(realpath "$0")")
# shellcheck source=packaging/apt.sh
source "$here/apt.sh"
cache=${XDG_CACHE_HOME:-$HOME/.cache}/rota/libraries
architecture=$(dpkg --print-architecture)
apt=(-c "$cache/apt/apt.conf")

# What is not named stays on: HTTP, SMTP, proxies, Unix sockets, MIME and the logins that need no
# other library.
curl_options=(
    --with-openssl --with-nghttp2 --enable-threaded-resolver --enable-versioned-symbols
    --with-ca-bundle=/etc/ssl/certs/ca-certificates.crt --with-ca-path=/etc/ssl/certs
    --disable-{dict,file,ftp,gopher,imap,ldap,ldaps,mqtt,pop3,rtsp,smb,telnet,tftp}
    --disable-{alt-svc,cookies,doh,hsts,manual,netrc,ntlm,tls-srp}
    --without-{brotli,libgsasl,libidn2,libpsl,librtmp,libssh2,zlib,zstd}
)
microhttpd_options=(
    --disable-{https,bauth,dauth,httpupgrade,postprocessor} --disable-{curl,doc,examples}
)

# The latest revision of the release whose headers the agent is compiled with.
source_version() {
    local source=$1 headers=$2 upstream version latest=
    upstream=$(dpkg-query -Wf '${source:Upstream-Version}' "$headers:$architecture")
    for version in $(apt-cache "${apt[@]}" showsrc --only-source "$source" | sed -n 's/^Version: //p'); do
        if [[ ${version#*:} == "$upstream"-* ]] && dpkg --compare-versions "$version" gt "$latest"; then
            latest=$version
        fi
    done
    echo "${latest:?apt offers no source of $source $upstream}"
}

unpack_source() {
    local patch
    apt-get "${apt[@]}" -qq source --download-only --only-source "$1=$2"
    dpkg-source --skip-patches --extract ./*.dsc source
    cd source
    [[ -f debian/patches/series ]] || return 0
    # Debian builds curl once for each TLS library, and keeps these patches out of the OpenSSL build.
    sed -E '/^\s*(#|$)/d; /^(90_gnutls|99_nss|ZZZgnutls-build)\.patch/d' debian/patches/series |
        while read -r patch _; do
            patch --strip=1 --fuzz=0 --force --input="debian/patches/$patch"
        done
}

# compile FOLDER OPTION...
compile() {
    local flags
    flags=$(DEB_BUILD_MAINT_OPTIONS=hardening=+all DEB_CFLAGS_MAINT_STRIP=-g dpkg-buildflags --export=sh)
    eval "$flags"
    # A patch to the build's own sources has no effect until they are generated again.
    if grep -rqsE '^\+\+\+ \S*\.(ac|am|m4|inc)(\s|$)' debian/patches; then
        autoreconf --force --install
    fi
    ./configure --prefix=/usr --disable-static --disable-dependency-tracking "${@:2}"
    make -C "$1" -j "$(nproc)"
}

# Scanners match advisories by the source's name and version.
package_record() {
    cat <<END
Package: $1
Status: install ok installed
Maintainer: The rota project
Architecture: $architecture
Source: $2
Version: $3
Description: $1, built from the distribution's source for rota's image
 Configured with ${*:4}
END
}

# provide SOURCE HEADERS PACKAGE LIBRARY OPTION...
# LIBRARY is the path that the build gives it, under the name that programs ask for.
provide() {
    local source=$1 headers=$2 package=$3 library=$4 version key folder
    shift 4
    version=$(source_version "$source" "$headers")
    # This script holds the options.
    key=$({ cat "$here/libraries.sh" && gcc --version; } | sha256sum | cut -c -12)
    folder=$cache/$source-${version#*:}-$architecture-$key
    if [[ ! -d $folder ]]; then
        echo "Building $source $version for the image" >&2
        rm -rf "$folder.work"
        mkdir -p "$folder.work/result/lib"
        cd "$folder.work"
        # In the background, because bash ignores `set -e` in a command whose status is tested.
        (
            unpack_source "$source" "$version"
            compile "${library%/.libs/*}" "$@"
            strip --strip-unneeded -o "../result/lib/${library##*/}" "$library"
            cp debian/copyright ../result
        ) &>log &
        if ! wait $!; then
            tail -n 30 log >&2
            echo "libraries.sh: $source did not build; see $PWD/log" >&2
            return 1
        fi
        package_record "$package" "$source" "$version" "$@" >result/status
        mv result "$folder"
        rm -rf "$folder.work"
    fi
    echo "$folder"
}

mkdir -p "$cache"
exec {lock}>"$cache/lock"
flock "$lock"
private_apt "$cache/apt" deb-src "$architecture"

# Side by side, since each configure script uses one core.
provide curl libcurl4-openssl-dev libcurl4 lib/.libs/libcurl.so.4 "${curl_options[@]}" &
curl=$!
provide libmicrohttpd libmicrohttpd-dev libmicrohttpd12 src/microhttpd/.libs/libmicrohttpd.so.12 \
    "${microhttpd_options[@]}" &
failed=0
wait $! || failed=1
wait "$curl" || failed=1
exit "$failed"
