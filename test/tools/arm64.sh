# shellcheck shell=bash
# Debian's arm64 libraries and qemu-user, unpacked into the cache, so that the machine gets no foreign
# architecture in dpkg and no entry in binfmt_misc. Sourced by ./dev.

source packaging/apt.sh

# need_sysroot PACKAGE...: sets sysroot to a folder with those packages and all that they depend on.
need_sysroot() {
    local folder=${cache:?}/arm64 package link
    sysroot=$folder/root-$({ echo "$@" && cat /etc/debian_version; } | sha256sum | cut -c -12)
    [[ -d $sysroot ]] && return
    say "Unpacking the libraries for arm64"
    private_apt "$folder/apt" deb arm64
    rm -rf "$folder/draft" "$folder"/apt/archives/*.deb
    apt-get -c "$folder/apt/apt.conf" -qq install --download-only --no-install-recommends "$@"
    for package in "$folder"/apt/archives/*.deb; do
        dpkg-deb --extract "$package" "$folder/draft"
        rm "$package"
    done
    # An absolute link would lead to this machine's files.
    find "$folder/draft" -type l -lname '/*' | while read -r link; do
        ln -sfnr "$folder/draft$(readlink "$link")" "$link"
    done
    # qemu looks here first for every path, and the tests must find this machine's programs and data.
    rm -rf "${folder:?}"/draft/{bin,sbin,etc,var,usr/bin,usr/sbin}
    mv "$folder/draft" "$sysroot"
}

# The tests of host commands need PR_SET_CHILD_SUBREAPER, which Debian 12's qemu refuses. The one in its
# backports passes it on, and is linked statically, as in later releases.
need_qemu_user() {
    local folder=${cache:?}/arm64/qemu
    if [[ ! -x $folder/qemu-aarch64 ]]; then
        say "Unpacking qemu-user"
        private_apt "$folder/apt" deb "$(dpkg --print-architecture)" 's/ bookworm( |$)/ bookworm-backports /'
        (
            cd "$folder" || exit
            apt-get -c apt/apt.conf -qq download "qemu-user=$(
                apt-cache -c apt/apt.conf madison qemu-user | awk 'NR == 1 { print $3 }'
            )"
            dpkg-deb --fsys-tarfile ./*.deb | tar -x ./usr/bin/qemu-aarch64
            mv usr/bin/qemu-aarch64 .
            rm -r usr ./*.deb
        )
    fi
    PATH=$folder:$PATH
}
