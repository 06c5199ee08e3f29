#!/bin/bash
# Usage: build-guest.sh FOLDER
# Builds a Debian Kubernetes node: FOLDER/disk.raw, vmlinuz and initrd.img.
set -euo pipefail
umask 022
PATH=$PATH:/usr/sbin:/sbin

out=$1
here=$(dirname "$(realpath "$0")")
work=$(mktemp -d "$out/work.XXXXXX")
trap 'rm -rf "$work"' EXIT
packages=(
    linux-image-cloud-amd64 systemd-sysv udev dbus polkitd apparmor qemu-guest-agent
    containerd runc containernetworking-plugins iptables iproute2
)

mmdebstrap --mode=unshare --variant=essential --include="${packages[*]}" \
    --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
    --dpkgopt=force-unsafe-io bookworm - >"$work/root.tar"

# One image serves as the pods' sandbox and as the workload. If it ignored SIGTERM, each shutdown
# would take 90 s longer.
cp -r "$here/guest" "$work/extra"
install -D "$(command -v kubelet)" "$work/extra/usr/local/bin/kubelet"
install -D "$(command -v busybox)" "$work/pause/busybox"
mkdir -p "$work/extra/var/lib/images"
"$here/../../packaging/pack.sh" "$work/pause" localhost/pause:1 "$work/extra/var/lib/images/pause.tar" \
    /busybox sh -c 'trap exit TERM; /busybox sleep infinity & wait'

# shellcheck disable=SC2016  # The inner shell expands these.
fakeroot bash -euc '
    mkdir "$1/root"
    tar -C "$1/root" -xf "$1/root.tar" --exclude="./dev/*"
    cp -r "$1/extra/." "$1/root"
    ln -s ../kubelet.service "$1/root/etc/systemd/system/multi-user.target.wants"
    cp "$1"/root/boot/vmlinuz-* "$2/vmlinuz"
    cp "$1"/root/boot/initrd.img-* "$2/initrd.img"
    mke2fs -q -t ext4 -d "$1/root" "$2/disk.raw" 3G
' - "$work" "$out"
