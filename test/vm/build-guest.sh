#!/bin/bash
# Usage: build-guest.sh KIND FOLDER
# Builds a Debian Kubernetes node: FOLDER/disk.raw, and FOLDER/grub, which boots the disk's newest kernel.
#
#   debian-12           as released
#   debian-13           with dbus-broker, SELinux switched off, and a newer kernel's packages in /opt/kernel
#   debian-13-apparmor  with a kernel and an AppArmor that keep confined pods off the bus, as Ubuntu's do
#
# These have no FOLDER/grub, and boot from their own disks. /opt/kernel has a newer kernel's package.
#
#   debian-12-grub          with GRUB, for a BIOS
#   debian-12-systemd-boot  with systemd-boot, for UEFI
#   debian-12-updates       with GRUB, apt and dnf. The newer kernel's package is in FOLDER/kernel instead.
# shellcheck disable=SC2016  # Inner shells expand what is in single quotes.
set -euo pipefail
umask 022
PATH=$PATH:/usr/sbin:/sbin

kind=$1 out=$2
here=$(dirname "$(realpath "$0")")
work=$(mktemp -d "$out/work.XXXXXX")
trap 'rm -rf "$work"' EXIT
packages=(
    linux-image-cloud-amd64 initramfs-tools systemd-sysv udev dbus polkitd apparmor
    qemu-guest-agent containerd runc containernetworking-plugins iptables iproute2
)
loader=(
    --include=grub-pc-bin
    --customize-hook='chroot "$1" grub-mkimage -O i386-pc -o /boot/core.img -p "(hd0)/boot/grub" \
        biosdisk ext2 linux normal boot'
)
download_newer_kernel='export APT_CONFIG=$MMDEBSTRAP_APT_CONFIG; mkdir -p "$1/opt/kernel"; cd "$1/opt/kernel"
    apt-get download "$(apt-cache pkgnames linux-image-6.12. | grep -e "-cloud-amd64$" | sort -V | tail -n 1)"'
loader_partition= # Its type, if the guest boots from its own disk.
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
debian-12-grub)
    loader=(--include=grub-pc)
    loader_partition=21686148-6449-6E6F-744E-656564454649
    recipe=(--customize-hook="$download_newer_kernel" bookworm)
    ;;
debian-12-updates)
    loader=("--include=grub-pc apt dnf rpm")
    loader_partition=21686148-6449-6E6F-744E-656564454649
    recipe=(
        --customize-hook="$download_newer_kernel"
        --customize-hook="copy-out /opt/kernel $out"
        --customize-hook='rm -r "$1/opt/kernel"'
        bookworm
    )
    ;;
debian-12-systemd-boot)
    loader=("--include=systemd-boot dosfstools")
    loader_partition=uefi
    recipe=(--customize-hook="$download_newer_kernel" bookworm)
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
    --dpkgopt=force-unsafe-io "${loader[@]}" "${recipe[@]}" - >"$work/root.tar"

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
    if [[ $3 ]]; then
        truncate --size=3400M "$2/disk.raw"
        printf "label: gpt\nstart=1MiB, size=3GiB\ntype=%s\n" "$3" | sfdisk --quiet "$2/disk.raw"
        mke2fs -q -t ext4 -E offset=1048576 -d "$1/root" "$2/disk.raw" 3G
    else
        cat "$1/root/usr/lib/grub/i386-pc/lnxboot.img" "$1/root/boot/core.img" >"$2/grub"
        mke2fs -q -t ext4 -d "$1/root" "$2/disk.raw" 3G
    fi
' - "$work" "$out" "$loader_partition"

# A boot loader is installed from inside, so the guest boots once from the kernel's files.
if [[ $loader_partition ]]; then
    words=(
        root=/dev/vda1 rw console=ttyS0 panic=-1 mitigations=off systemd.run=/usr/local/sbin/install-boot-loader
        systemd.run_success_action=poweroff systemd.run_failure_action=poweroff
    )
    qemu-system-x86_64 -accel tcg -m 1G -nodefaults -no-reboot -display none -serial "file:$work/console" \
        -drive "file=$out/disk.raw,format=raw,if=virtio" -append "${words[*]}" \
        -kernel "$work"/root/boot/vmlinuz-* -initrd "$work"/root/boot/initrd.img-*
    grep -q 'The boot loader is installed' "$work/console" || {
        tail -n 60 "$work/console" >&2
        exit 1
    }
fi
