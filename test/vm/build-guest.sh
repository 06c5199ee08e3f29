#!/bin/bash
# Usage: build-guest.sh KIND FOLDER
# Builds a Debian Kubernetes node: FOLDER/disk.raw, and FOLDER/grub, which boots the disk's newest kernel.
#
#   debian-12           as released
#   debian-13           with dbus-broker, SELinux switched off, and a newer kernel's packages in /opt/kernel
#   debian-13-apparmor  with a kernel and an AppArmor that keep confined pods off the bus, as Ubuntu's do
# shellcheck disable=SC2016  # Inner shells expand what is in single quotes.
set -euo pipefail
umask 022
PATH=$PATH:/usr/sbin:/sbin

kind=$1 out=$2
here=$(dirname "$(realpath "$0")")
work=$(mktemp -d "$out/work.XXXXXX")
trap 'rm -rf "$work"' EXIT
packages=(
    linux-image-cloud-amd64 initramfs-tools grub-pc-bin systemd-sysv udev dbus polkitd apparmor
    qemu-guest-agent containerd runc containernetworking-plugins iptables iproute2
)
add_backports='sed -n "s/ trixie / trixie-backports /p" "$1/etc/apt/sources.list" \
    >"$1/etc/apt/sources.list.d/backports.list"'

# Downloads packages of Debian unstable into $work/unstable, from the mirror that mmdebstrap uses.
download_unstable() {
    local apt=(apt-get -qq -o "Dir::Etc::SourceList=$work/unstable.list" -o Dir::Etc::SourceParts=-
        -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work")
    mkdir -p "$work/lists/partial" "$work/unstable"
    mmdebstrap --quiet --mode=unshare --variant=extract --skip=update \
        --setup-hook="download /etc/apt/sources.list $work/unstable.list" sid /dev/null
    sed -i -E 's|^deb (\[.*\] )?|deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] |' \
        "$work/unstable.list"
    "${apt[@]}" update
    (cd "$work/unstable" && "${apt[@]}" download "$@")
}

case $kind in
debian-12)
    recipe=(bookworm)
    ;;
debian-13)
    packages+=(dbus-broker kexec-tools selinux-policy-default policycoreutils)
    recipe=(
        --setup-hook="$add_backports"
        --customize-hook='mkdir -p "$1/opt/kernel/partial" && APT_CONFIG=$MMDEBSTRAP_APT_CONFIG apt-get -y \
            -o "Dir::Cache::Archives=$1/opt/kernel" -t trixie-backports install -d linux-image-cloud-amd64'
        trixie
    )
    ;;
debian-13-apparmor)
    # A mainline kernel mediates D-Bus only for policy that is compiled with AppArmor 5's features.
    download_unstable apparmor libapparmor1
    packages+=(libstdc++6)
    recipe=(
        --setup-hook="$add_backports"
        --setup-hook='printf "Package: linux-*\nPin: release n=trixie-backports\nPin-Priority: 990\n" \
            >"$1/etc/apt/preferences.d/kernel"'
        --customize-hook="copy-in $work/unstable /opt"
        --customize-hook='chroot "$1" sh -c "dpkg --force-confnew --install /opt/unstable/*.deb"'
        --customize-hook='sed -i /^policy-features/d "$1/etc/apparmor/parser.conf"'
        --customize-hook='echo policy-features=/etc/apparmor.d/abi/5.0 >>"$1/etc/apparmor/parser.conf"'
        # These take a minute to load, and containerd brings its own.
        --customize-hook='find "$1/etc/apparmor.d" -maxdepth 1 -type f -delete'
        trixie
    )
    ;;
*)
    echo "build-guest.sh: there is no guest of the kind $kind" >&2
    exit 2
    ;;
esac

mmdebstrap --mode=unshare --variant=essential --include="${packages[*]}" \
    --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
    --dpkgopt=force-unsafe-io \
    --customize-hook='chroot "$1" grub-mkimage -O i386-pc -o /boot/core.img -p "(hd0)/boot/grub" \
        biosdisk ext2 linux normal boot' \
    "${recipe[@]}" - >"$work/root.tar"

# One image serves as the pods' sandbox and as the workload. If it ignored SIGTERM, each shutdown
# would take 90 s longer.
cp -r "$here/guest" "$work/extra"
install -D "$(command -v kubelet)" "$work/extra/usr/local/bin/kubelet"
install -D "$(command -v busybox)" "$work/pause/busybox"
mkdir -p "$work/extra/var/lib/images"
"$here/../../packaging/pack.sh" "$work/pause" localhost/pause:1 "$work/extra/var/lib/images/pause.tar" \
    /busybox sh -c 'trap exit TERM; /busybox sleep infinity & wait'

# With lnxboot.img in front, QEMU starts GRUB as it would a kernel.
fakeroot bash -euc '
    mkdir "$1/root"
    tar -C "$1/root" -xf "$1/root.tar" --exclude="./dev/*"
    cp -r "$1/extra/." "$1/root"
    ln -s ../kubelet.service "$1/root/etc/systemd/system/multi-user.target.wants"
    cat "$1/root/usr/lib/grub/i386-pc/lnxboot.img" "$1/root/boot/core.img" >"$2/grub"
    mke2fs -q -t ext4 -d "$1/root" "$2/disk.raw" 3G
' - "$work" "$out"
