# shellcheck shell=bash
# Debian and Ubuntu packages. Sourced by ./dev.

as_root() {
    if ((EUID == 0)); then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        die "this needs root, and there is no sudo: $*"
    fi
}

apt_is_fresh=
refresh_apt() {
    [[ $apt_is_fresh ]] || as_root apt-get update -q
    apt_is_fresh=yes
}

need_packages() {
    if ! command -v dpkg-query >/dev/null; then
        say "This is not Debian or Ubuntu. Assuming that you have what they call: $*"
        return
    fi
    local package missing=()
    for package; do
        [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    say "Installing ${missing[*]}"
    refresh_apt
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qy --no-install-recommends "${missing[@]}"
}

# need_unpacked PROGRAM PACKAGE: installing etcd or Prometheus would leave a system service running,
# so their packages are only unpacked into the cache.
need_unpacked() {
    local program=$1 package=$2 folder=${cache:?}/debian/$2
    command -v "$program" >/dev/null && return
    if [[ ! -x $folder/usr/bin/$program ]]; then
        say "Unpacking $package"
        mkdir -p "$folder"
        (
            cd "$folder" || exit
            apt-get download -q "$package" || { refresh_apt && apt-get download -q "$package"; }
            dpkg-deb --extract ./*.deb .
            rm ./*.deb
        )
    fi
    PATH=$folder/usr/bin:$PATH
}
