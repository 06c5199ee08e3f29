# shellcheck shell=sh disable=SC2154  # steps.sh sets the variables.
# The preset dnf. It has a cache of its own, so that the host's "dnf makecache" and "dnf clean" cannot change or
# take what a check has found.

# An installonly_limit would remove the oldest kernel.
run_dnf() {
    dnf --assumeyes "--setopt=cachedir=$CACHE/dnf" "--setopt=system_cachedir=$CACHE/dnf" --setopt=keepcache=1 \
        --setopt=obsoletes=0 --setopt=installonly_limit=0 --setopt=best=0 '--setopt=*.skip_if_unavailable=0' \
        "--setopt=*.metadata_expire=${metadata_expire:--1}" "--exclude=$(echo "$LEFT_ALONE" | tr ' ' ,)" "$@"
}

# With no names, dnf would also bring each package that makes an installed one obsolete.
dnf_upgrade() {
    names=$(run_dnf "$@" --quiet repoquery --upgrades --queryformat '%{name}\n') || return
    # shellcheck disable=SC2086  # Each name is one word.
    [ -z "$names" ] || metadata_expire=-1 run_dnf "$@" upgrade $names
}

# Reads the table of a transaction, in which a long name may have a line of its own. The parts of a package that
# is split replace it, and it is upgraded too.
dnf_read_transaction() {
    awk '
        /^Transaction Summary/ { exit }
        /^[^ ]/ { installs = /^(Installing|Upgrading)/; removes = /^(Removing|Downgrading)/; next }
        removes { lost = $1; exit }
        $1 == "replacing" { replaced[$2]; next }
        installs {
            row = row " " $0
            if (split(row, cell) < 5) next
            print cell[1] "." cell[2] "=" cell[3]
            installed[cell[1] "." cell[2]]
            row = ""
        }
        END {
            for (package in replaced) if (!(package in installed)) lost = package
            if (lost) { print "the upgrade would remove or downgrade " lost >"/dev/stderr"; exit 1 }
        }'
}

dnf_refuse_another_release() {
    rpm --query --whatprovides --queryformat '%{NAME} %{VERSION}\n' system-release | while read -r name running; do
        offered=$(sed -n "s/^$name\.[^.=]*=\([0-9]*:\)\{0,1\}\([0-9]*\).*/\2/p" "$work/all")
        [ "${offered:-${running%%.*}}" = "${running%%.*}" ] ||
            die "the host's repositories lead from $running to another release, $offered"
    done
}

# Takes why the list is made. The test of the transaction finds a disk that is too full.
dnf_list() {
    [ "$1" != check ] || metadata_expire=0
    exit_on_lock=1
    [ "$1" != install ] || exit_on_lock=0
    dnf_upgrade --setopt=tsflags=test --setopt=exit_on_lock=$exit_on_lock >"$work/tested" || exit 1
    dnf_read_transaction <"$work/tested" >"$work/all" && dnf_refuse_another_release && cat "$work/all"
}

# The packages are those that needs-restarting goes by, which the default pod cannot run.
dnf_install() {
    dnf_upgrade || exit
    # shellcheck disable=SC2046  # Each line is one word.
    ask_for_reboot $(sed -n -E 's/^(kernel(-core|-rt|-uek)?|glibc|linux-firmware|systemd|dbus(-broker|-daemon)?|microcode_ctl)\.[^.=]*=.*/\1/p' "$STATE/installing")
    run_dnf clean packages || true
}

# Only removing packages mends a transaction that was cut off half way, and that is an operator's to do.
dnf_repair() {
    dnf check --dependencies --duplicates || exit
    dnf_install
}

dnf_installs_by_itself() { grep -q -s -i -E '^ *apply_updates *= *(yes|true|on|1)' /etc/dnf/automatic.conf; }
