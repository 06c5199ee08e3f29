# shellcheck shell=sh
# GRUB as Debian and Ubuntu set it up. All that rota adds is in custom.cfg, which grub.cfg reads last. So
# update-grub never runs: it rewrites grub.cfg in place, and a power cut could leave half of it.

GRUB=/boot/grub
GRUB_ENTRY=rota-trial

grub_is_in_use() {
    [ -e $GRUB/grub.cfg ] && grep -q 'BOOT_IMAGE=' /proc/cmdline && command -v grub-editenv >/dev/null
}

# GRUB does not replay a journal, and only a freeze empties that. FAT has none, and cannot be frozen.
grub_settle() {
    mounted=$(findmnt --noheadings --first-only --output TARGET --target $GRUB)
    sync -f $GRUB
    if fsfreeze --freeze "$mounted" 2>/dev/null; then fsfreeze --unfreeze "$mounted"; fi
    settle $GRUB
}

grub_variable() { grub-editenv $GRUB/grubenv list | sed -n "s/^$1=//p"; }

# What custom.cfg has besides rota's part.
grub_others_lines() {
    [ ! -e $GRUB/custom.cfg ] || sed '/^### BEGIN rota/,/^### END rota/d' $GRUB/custom.cfg
}

grub_first_entry() { sed -n '/^menuentry /,/^}/{p;/^}/q;}' $GRUB/grub.cfg; }

grub_check() {
    if ! grep -q next_entry $GRUB/grub.cfg || ! grep -q 'source .*/custom.cfg' $GRUB/grub.cfg; then
        refuse "$GRUB/grub.cfg does not read next_entry and custom.cfg, as that of Debian and Ubuntu does"
    fi
    if grep -q '^[[:space:]]*set superusers' $GRUB/grub.cfg; then
        refuse "GRUB has a password, and would ask for it before it boots the old kernel"
    fi
    # GRUB has to clear next_entry as it boots. Where it cannot write, "once" would mean "always".
    layers=$(grub-probe --target=abstraction $GRUB | xargs)
    filesystem=$(grub-probe --target=fs $GRUB)
    case "$layers$filesystem" in
    ext2 | xfs | fat) ;;
    *) refuse "GRUB cannot write $GRUB/grubenv on ${layers:-$filesystem}, so it cannot boot a kernel once" ;;
    esac
    chosen=$({ cat $GRUB/grub.cfg && grub_others_lines; } | sed -n 's/^ *set default=//p' | tail -n 1 | tr -d '"')
    case $chosen in *saved_entry*) chosen=$(grub_variable saved_entry) ;; esac
    [ "${chosen:-0}" = 0 ] ||
        refuse "GRUB's default is $chosen, and a trial would overrule that; set GRUB_DEFAULT=0"
}

grub_own_default() {
    grub_first_entry | sed -n 's|^[[:space:]]*linux[a-z0-9]*[[:space:]][^ ]*/vmlinu[xz]-\([^ ]*\).*|\1|p' |
        head -n 1
}

# Prints "SUBMENU>ENTRY", or the entry alone if there are no submenus.
grub_entry_of() {
    [ -e "/boot/vmlinuz-$1" ] || [ -e "/boot/vmlinux-$1" ] || return 0
    awk -F "'" -v wanted="gnulinux-$1-advanced-" '
        /^submenu / { submenu = $(NF - 1) ">" }
        /^}/ { submenu = "" }
        /^[ \t]*menuentry / && index($(NF - 1), wanted) == 1 { print submenu $(NF - 1); exit }
    ' $GRUB/grub.cfg
}

# Takes the default entry, and for a trial the words for the kernel's command line.
grub_write() {
    {
        grub_others_lines
        echo '### BEGIN rota'
        echo "if [ \"\${boot_once}\" != true ]; then set default='$1'; fi"
        # After a boot that has failed, Ubuntu's menu can be set to wait for a person.
        echo "if [ \"\${timeout}\" = -1 ]; then set timeout=30; fi"
        if [ $# = 2 ]; then
            echo "menuentry 'Trial of a new kernel' --id $GRUB_ENTRY {"
            grub_first_entry | sed "1d; /^[[:space:]]*linux/s/\$/ $2/"
        fi
        echo '### END rota'
    } | store $GRUB/custom.cfg
    grub_settle
}

grub_set_default() { grub_write "$1"; }

grub_boot_once() {
    grub_write "$1" "$2"
    grub-editenv $GRUB/grubenv set next_entry=$GRUB_ENTRY
    grub_settle
}

grub_will_boot_once() { [ "$(grub_variable next_entry)" = $GRUB_ENTRY ]; }

grub_cancel_once() {
    if grub_will_boot_once; then
        grub-editenv $GRUB/grubenv unset next_entry
        grub_settle
    fi
}

grub_unset_default() {
    if [ -n "$(grub_others_lines)" ]; then
        grub_others_lines | store $GRUB/custom.cfg
    else
        rm -f $GRUB/custom.cfg
    fi
    rm -f $GRUB/custom.cfg.new
    grub_settle
}
