# shellcheck shell=sh
# The steps of an update, which run on the host as its jobs. The files of the presets come before this one, and
# the variable `script` has the text of all. A step's last line is its answer.
#
# The arguments are the step, the manager (apt, dnf, or command for the operator's own), and then the step's.
set -u
export LC_ALL=C

STATE=/var/lib/rota/updates
CACHE=/var/cache/rota
LIST_SIZE_MAX=131072
PAGE_SIZE=3500 # systemd takes a status of up to 4 KiB.
CHECK_TIMEOUT=1h
TRIES_MAX=3 # The install may itself be what takes the machine down.
# shellcheck disable=SC2034  # The presets use it.
LEFT_ALONE='kubelet kubeadm kubernetes* k3s* rke2*'

# With this status, the agent takes the line for the whole cause.
die() {
    echo "$1" >&2
    exit 3
}

# The end of standard input as one line, without the logins of URLs or what package managers always end with.
last_lines() {
    sed -e '/^Errors were encountered while processing/,$d' -e '/^Processing triggers /d' -e '/^[[:space:]]*$/d' \
        -e 's|://[^/ ]*@|://|g' -e 's/^[[:space:]]*//' | tail -n "$1" | cut -c 1-150 | tr -s '\r\n\t ' ' ' |
        sed 's/ $//'
}

# Replaces a file with standard input, whole or not at all.
store() {
    cat >"$1.$$" && sync "$1.$$" && mv "$1.$$" "$1" && sync "${1%/*}" && return
    rm -f "$1.$$"
    return 1
}

digest_of() { sha256sum <"$1" | cut -c 1-12; }

# Takes a folder and KiB.
require_room() {
    free=$(df -Pk "$1" | awk 'NR == 2 { print $4 }')
    [ "$free" -ge "$2" ] || die "the disk is too full: $1 has $free KiB free, and the update needs $2 KiB"
}

# Takes the packages that want a reboot. Not every host has a hook that says so.
ask_for_reboot() {
    for package; do
        touch /run/reboot-required
        grep -q -s -x -F "$package" /run/reboot-required.pkgs || echo "$package" >>/run/reboot-required.pkgs
    done
}

command_list() {
    shift
    "$@" </dev/null
}
command_install() { "$@" <$STATE/installing; }

step_list() { "${manager}_list" "$@"; }

# Takes why the list is made, and the check command. Stores the lines as $STATE/list, or dies.
make_list() {
    # The cause must get out even if the disk is full.
    work=$(mktemp -d /run/rota-updates.XXXXXX) || exit 1
    trap 'rm -rf "$work"' EXIT
    export work
    mkdir -p $STATE || exit 1
    errors=$({
        {
            timeout $CHECK_TIMEOUT sh -c "${script:?}" "$0" list "$manager" "$@"
            echo $? >"$work/status"
        } | head -c $((LIST_SIZE_MAX + 1)) >"$work/printed"
    } 2>&1 | last_lines 3)
    [ "$(wc -c <"$work/printed")" -le $LIST_SIZE_MAX ] || die "the check has printed more than $LIST_SIZE_MAX bytes"
    read -r status <"$work/status"
    [ "$status" != 124 ] || die "the check has not ended within $CHECK_TIMEOUT"
    [ "$status" = 0 ] || die "${errors:-the check has ended with status $status, and has printed no cause}"
    sed -e 's/^[[:space:]]*//' -e 's/[[:space:]]*$//' -e '/^$/d' "$work/printed" | sort -u >"$work/list" || exit 1
    store $STATE/list <"$work/list" || die "cannot write $STATE/list; the disk may be full"
}

# Takes an offset. Prints the list's digest and size, and a part of it with "|" for each line break.
step_page() {
    printf '%s %s ' "$(digest_of $STATE/list)" "$(wc -c <$STATE/list)"
    tail -c +$(($1 + 1)) $STATE/list | head -c $PAGE_SIZE | tr -c ' -{}~\n' '?' | tr '\n' '|'
    echo .
}

step_check() { (make_list check "$@") && step_page 0; }
step_confirm() { (make_list confirm "$@") && step_page 0; }

# Prints "patched", or what is left of the last install.
step_verify() {
    (make_list confirm "$@") || exit
    left=$(comm -12 $STATE/list $STATE/installing 2>/dev/null | head -n 5 | tr '\n' ' ')
    echo "${left:-patched}"
}

note() { echo "$cycle $boot $tries $manager $1" | store $STATE/outcome; }

# The outcome outlasts the unit and the boot, so no later job of the cycle installs anything.
conclude() {
    note "$1"
    echo "$1"
    exit 0
}

# Takes the manager's action, and the install command.
run_and_conclude() {
    action=$1
    shift
    ("${manager}_$action" "$@") </dev/null >>$STATE/install.log 2>&1
    status=$?
    sync --file-system /usr /etc /var /boot 2>/dev/null
    tail -n 200 $STATE/install.log
    [ $status != 0 ] || conclude installed
    conclude "failed: the install has ended with status $status: $(last_lines 4 <$STATE/install.log)"
}

# For an install that has begun, and has no outcome.
resume() {
    [ "$began_in" != "$boot" ] || conclude "failed: the install was killed: $(last_lines 3 <$STATE/install.log)"
    [ "$manager" != command ] ||
        conclude "failed: the machine went down during the install, and --update-command is never repeated"
    [ "$tries" -lt $TRIES_MAX ] || conclude "failed: the machine has gone down during the install $tries times"
    tries=$((tries + 1))
    note started || conclude "failed: the machine went down during the install, and $STATE cannot be written"
    run_and_conclude repair
}

# Takes the cycle. Returns only if no install of that cycle has begun.
follow_earlier_job() {
    cycle=$1
    read -r boot </proc/sys/kernel/random/boot_id
    if [ -s $STATE/outcome ] && read -r of began_in tries began_with outcome <$STATE/outcome &&
        [ "$of" = "$cycle" ]; then
        manager=$began_with
        [ "$outcome" != started ] || resume
        echo "$outcome"
        exit 0
    fi
    tries=1
}

# These two take the cycle, the digest and the install command. They print "installed", or "failed: CAUSE", or
# "untouched: CAUSE" if they have changed nothing.
step_find() {
    follow_earlier_job "$1"
    conclude "untouched: pods have come to the node before the install could begin"
}

step_install() {
    follow_earlier_job "$1"
    digest=$2
    shift 2
    # An operator may have restored the node, or deleted its Node, in the middle of that one.
    if systemctl list-units --no-legend --plain --state=activating 'rota-update-[0-9]*' |
        grep -q -v "^ *rota-update-$cycle\."; then
        conclude "untouched: the install of an earlier cycle still runs"
    elif [ "$manager" = command ]; then
        [ $# -gt 0 ] || conclude "untouched: the agent is no longer set to install updates"
    elif ! cause=$(make_list install 2>&1); then
        conclude "untouched: the install could not begin: $(echo "$cause" | tail -n 1)"
    fi
    if ! { store $STATE/installing <$STATE/list && : >$STATE/install.log; }; then
        conclude "untouched: cannot write to $STATE; the disk may be full"
    fi
    [ "$(digest_of $STATE/installing)" = "$digest" ] ||
        conclude "untouched: what there is to install has changed during the drain"
    sync --file-system $CACHE 2>/dev/null
    note started || conclude "untouched: cannot write to $STATE; the disk may be full"
    run_and_conclude install "$@"
}

is_on() { systemctl --quiet is-active "$1" || systemctl --quiet is-enabled "$1" 2>/dev/null; }

# Prints the units that install updates by themselves, between brackets.
step_inspect() {
    [ "$manager" = command ] || command -v "$manager" >/dev/null || die "the host has no $manager"
    units=
    for unit in apt-daily-upgrade.timer dnf-automatic.timer dnf5-automatic.timer dnf-automatic-install.timer \
        yum-cron.service transactional-update.timer os-update.timer; do
        is_on $unit || continue
        case $unit in
        apt-*) apt_installs_by_itself ;;
        dnf*-automatic.timer) dnf_installs_by_itself ;;
        esac && units="$units${units:+, }$unit"
    done
    echo "[$units]"
}

step=$1 manager=$2
shift 2
"step_$step" "$@"
