# shellcheck shell=sh
# The steps of a trial boot, which run on the host as its jobs. The files of the boot loaders come before this
# one, and the variable `script` has the text of all three.
#
# Every step can be repeated. The host boots wherever a step is cut off, because the old kernel is made the
# default before anything else is changed, and stops being that last. What a step prints is its answer.
set -eu
export LC_ALL=C
# A shutdown must not end a step while it has frozen a filesystem.
trap '' TERM

STATE=/var/lib/rota/trial-boot
UNITS=/etc/systemd/system
TIMER=rota-trial-boot.timer
SERVICE=rota-trial-boot.service
WANTED_BY='sysinit.target emergency.target'
# Each runs after the hook that updates the boot loader.
if [ -d /var/lib/dpkg ]; then
    HOOKS='/etc/kernel/postinst.d/zzz-rota /etc/kernel/postrm.d/zzz-rota'
else
    HOOKS=/etc/kernel/install.d/99-rota.install
fi

# The agent tells a refusal, which is this status, from a fault that may pass.
refuse() {
    echo "$1"
    exit 3
}

# Each change ends with this, so that the disk has it before the next begins.
settle() { sync --file-system "$1"; }

# Replaces a file with standard input, whole or not at all.
store() {
    mkdir -p "${1%/*}"
    cat >"$1.new"
    chmod "${2:-644}" "$1.new"
    sync --data "$1.new"
    mv "$1.new" "$1"
}

find_loader() {
    for sign in /run/ostree-booted /etc/NIXOS /usr/share/flatcar /usr/sbin/transactional-update; do
        [ ! -e $sign ] || refuse "the host has a rollback of its own, as $sign shows"
    done
    for loader in sdboot grub; do
        if ${loader}_is_in_use; then return; fi
    done
    refuse "the host was booted neither by systemd-boot nor by the GRUB of Debian or Ubuntu"
}

loader() {
    action=$1
    shift
    "${loader}_$action" "$@"
}

# Sets `entry` to that of the kernel to go back to.
find_entry() {
    entry=$(loader entry_of "$1")
    [ -n "$entry" ] || refuse "kernel $1 is gone from the boot loader, so the host could not go back to it"
}

# Sets `next` to the kernel that the host would boot without rota.
check_host() {
    find_loader
    loader check
    find_entry "$(uname -r)"
    next=$(loader own_default)
    [ -n "$next" ] || refuse "the boot loader's first entry names no version of a kernel"
}

# GRUB takes a boot whose entry has gone for one of its first entry, so the boot is cancelled before the entry.
make_old_kernel_the_default() {
    loader cancel_once
    loader set_default "$entry"
}

# The old kernel must not stay the default for ever, even if rota is removed. So the host lifts that by itself
# once it has another kernel than the one that was tried.
install_hooks() {
    printf '%s\n' "${script:?}" | store $STATE/steps.sh
    echo "$1" | store $STATE/kernel
    for hook in $HOOKS; do
        store "$hook" 755 <<END
#!/bin/sh
[ ! -e $STATE/steps.sh ] || /bin/sh $STATE/steps.sh lift >&2
[ -e $STATE/steps.sh ] || rm -f $HOOKS
END
    done
    settle $STATE
}

# A package fails if a hook that it has listed is gone by its turn. Such hooks are left to remove themselves.
remove_hooks() {
    if grep -q -s -a -e 'run-[p]arts.*/etc/kernel' -e 'kernel-[i]nstall' /proc/[0-9]*/cmdline; then return; fi
    for hook in $HOOKS; do rm -f "$hook" "$hook.new"; done
}

install_timer() {
    store $UNITS/$SERVICE <<END
[Unit]
Description=Go back from a kernel that has had no verdict from rota
DefaultDependencies=no
SuccessAction=reboot
FailureAction=reboot

[Service]
Type=oneshot
TimeoutStartSec=60
ExecStart=/bin/sh $STATE/steps.sh expire
END
    store $UNITS/$TIMER <<END
[Unit]
Description=Time limit of the trial of kernel $1
DefaultDependencies=no
IgnoreOnIsolate=yes
ConditionKernelCommandLine=rota.trial=$1

[Timer]
OnActiveSec=$2
AccuracySec=1
END
    for target in $WANTED_BY; do
        mkdir -p "$UNITS/$target.wants"
        ln -sf ../$TIMER "$UNITS/$target.wants/$TIMER"
    done
    settle $UNITS
}

remove_timer() {
    if systemctl --quiet is-active $TIMER; then systemctl stop $TIMER; fi
    rm -f $UNITS/*.wants/$TIMER $UNITS/$TIMER* $UNITS/$SERVICE*
    settle $UNITS
}

is_trial_boot() { grep -q -w -F "rota.trial=$(cat $STATE/kernel)" /proc/cmdline; }

# A kubelet that is up keeps a connection to the API server. Any doubt counts against the kernel.
api_server_is_away() {
    kubelet=$(pidof -s kubelet) && [ -n "$(ip route show default)$(ip -6 route show default)" ] || return 1
    for _ in 1 2 3; do
        sleep 2
        connections=$(ss --no-header --tcp --numeric --processes state established 'sport != :10250') ||
            return 1
        case $connections in *"pid=$kubelet,"*) ;; *) away=true ;; esac
    done
    [ "${away:-}" ] && [ "$(pidof -s kubelet)" = "$kubelet" ]
}

step_inspect() {
    check_host
    echo "$next"
}

# Takes the new kernel, and the seconds that it gets.
step_arm() {
    check_host
    [ "$next" = "$1" ] || refuse "the boot loader's first entry is now kernel $next, and not $1"
    rm -f $STATE/outcome
    install_hooks "$1"
    make_old_kernel_the_default
    install_timer "$1" "$2"
    loader boot_once "$entry" "rota.trial=$1 panic=5 rd.shell=0 rd.emergency=reboot"
    echo reset | store $STATE/outcome
    settle $STATE
}

step_expire() {
    echo timer | store $STATE/outcome
    if api_server_is_away; then echo api-server | store $STATE/outcome; fi
}

# Takes the kernel to boot from now on, and the one that was tried. Prints what has ended the trial's boot.
step_pin() {
    remove_timer
    find_loader
    find_entry "$1"
    if loader will_boot_once; then rm -f $STATE/outcome; fi
    install_hooks "$2"
    make_old_kernel_the_default
    if [ -e $STATE/outcome ]; then cat $STATE/outcome; else echo untried; fi
}

step_clear() {
    [ -e $STATE ] || return 0
    remove_timer
    find_loader
    loader cancel_once
    loader unset_default
    remove_hooks
    rm -rf $STATE
    rmdir --ignore-fail-on-non-empty ${STATE%/*}
    settle /var/lib
}

step_lift() {
    find_loader
    is_trial_boot || loader will_boot_once || [ "$(loader own_default)" = "$(cat $STATE/kernel)" ] || step_clear
}

step=$1
shift
"step_$step" "$@"
