# shellcheck shell=sh disable=SC2154  # steps.sh sets the variables.
# The preset apt. It has lists and archives of its own, so that the host's daily "apt-get update" and "apt-get
# clean" cannot change or take what a check has found.

run_apt() {
    tool=$1
    shift
    # needrestart would restart this very job.
    DEBIAN_FRONTEND=noninteractive UCF_FORCE_CONFFOLD=1 NEEDRESTART_SUSPEND=1 \
        APT_LISTCHANGES_FRONTEND=none APT_LISTBUGS_FRONTEND=none \
        "apt-$tool" -q -o "Dir::Cache=$CACHE/apt" -o "Dir::Cache::Archives=$CACHE/apt/archives" \
        -o "Dir::State::Lists=$CACHE/apt/lists" -o "Dir::Etc::Preferences=$CACHE/apt/preferences" \
        -o APT::Get::Never-Include-Phased-Updates=true -o APT::Get::AutomaticRemove=false \
        -o "DPkg::Lock::Timeout=${lock_timeout:-600}" -o Dpkg::Use-Pty=false \
        -o Dpkg::Options::=--force-confdef -o Dpkg::Options::=--force-confold "$@"
}

apt_upgrade() { run_apt get --assume-yes --no-remove --with-new-pkgs "$@" upgrade; }

# The first pin that matches a version counts, so these go before the host's.
apt_write_pins() {
    printf 'Package: %s\nPin: %s\nPin-Priority: %s\n\n' "$LEFT_ALONE" 'release a=now' 1001 "$LEFT_ALONE" 'version *' -1
    [ ! -e /etc/apt/preferences ] || cat /etc/apt/preferences
}

codename_in() { sed -n 's/^VERSION_CODENAME=//p' | tr -d '"'; }

# Sources that say "stable" lead to the next release one day, and base-files names the release.
apt_refuse_another_release() {
    versions=$(run_apt cache policy base-files | awk '/^  (Installed|Candidate):/ { print $2 }' | sort -u)
    [ "$(echo "$versions" | wc -l)" -gt 1 ] || return 0
    (cd "$work" && run_apt get -o APT::Sandbox::User=root download base-files >/dev/null) || exit 1
    dpkg-deb --extract "$work"/base-files_*.deb "$work/base-files" || exit 1
    offered=$(codename_in <"$work/base-files/usr/lib/os-release") running=$(codename_in </usr/lib/os-release)
    [ "$offered" = "$running" ] || die "the host's sources lead from $running to another release, $offered"
}

apt_require_whole_state() {
    # shellcheck disable=SC2016  # These are dpkg's variables.
    broken=$(dpkg-query --show --showformat='${Package} is ${db:Status-Status}\n' |
        grep -v -E ' (installed|config-files|not-installed)$' | head -n 1)
    [ -z "$broken" ] || die "dpkg's state is not whole: $broken"
}

kernels_in() { sed -n -E 's/^((linux-image(-unsigned)?|proxmox-kernel|pve-kernel)-[0-9][^=]*)=.*/\1/p' "$1"; }

# apt sees only to the room for its downloads.
apt_require_room() {
    if [ -n "$(kernels_in "$work/all")" ]; then
        require_room /boot "$(du -c -k /boot/*"$(uname -r)" 2>/dev/null | awk 'END { print $1 + 0 }')"
    fi
    [ -s "$work/new" ] || return 0
    # shellcheck disable=SC2046  # Each line is one word.
    require_room /usr "$(run_apt cache show $(cat "$work/new") | awk '/^Installed-Size:/ { n += $2 } END { print n + 0 }')"
}

# Takes why the list is made. Only a periodic check asks the mirror what is new.
apt_list() {
    [ "$1" = install ] || lock_timeout=10
    mkdir -p "$CACHE/apt/lists/partial" "$CACHE/apt/archives/partial" || exit 1
    apt_write_pins >"$CACHE/apt/preferences" || exit 1
    if [ "$1" = check ] || [ ! -e "$CACHE/apt/lists/complete" ]; then
        rm -f "$CACHE/apt/lists/complete"
        run_apt get -o APT::Update::Error-Mode=any update >/dev/null || exit 1
        apt_refuse_another_release
        run_apt get autoclean >/dev/null && touch "$CACHE/apt/lists/complete" || exit 1
    fi
    apt_upgrade --download-only >/dev/null || exit 1
    apt_require_whole_state
    apt_upgrade --simulate >"$work/simulated" || exit 1
    sed -n -E 's/^Inst ([^ ]+) (\[[^]]*\] )?\(([^ ]+) .*/\1=\3/p' "$work/simulated" >"$work/all"
    sed -n -E 's/^Inst ([^ ]+) \(([^ ]+) .*/\1=\2/p' "$work/simulated" >"$work/new"
    apt_require_room
    cat "$work/all"
}

# The same lists give the same upgrade. Naming the packages instead would mark them all as manually installed.
apt_install() {
    apt_upgrade || exit
    apt_require_whole_state
    # shellcheck disable=SC2046  # Each line is one word.
    ask_for_reboot $(kernels_in "$STATE/installing")
    run_apt get clean || true
}

apt_repair() {
    # It fails for a package that is half unpacked, which the next command unpacks again.
    DEBIAN_FRONTEND=noninteractive UCF_FORCE_CONFFOLD=1 dpkg --force-confdef --force-confold --configure --pending
    run_apt get --assume-yes --no-remove --fix-broken install || exit
    apt_install
}

apt_installs_by_itself() {
    command -v unattended-upgrade >/dev/null &&
        apt-config dump --format '%v%n' APT::Periodic::Unattended-Upgrade | grep -q -v -x 0 &&
        ! apt-config dump --format '%v%n' APT::Periodic::Enable | grep -q -x 0
}
