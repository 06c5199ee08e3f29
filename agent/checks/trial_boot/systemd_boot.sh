# shellcheck shell=sh
# systemd-boot. The default and the one boot are EFI variables, and the trial has an entry of its own.

SDBOOT_ENTRY=rota-trial.conf

# Prints one of the loader's variables, which are UTF-16 after four bytes of attributes.
sdboot_variable() {
    file=/sys/firmware/efi/efivars/$1-4a67b082-0a4c-41cf-b6c7-440b29bb8c4f
    [ ! -e "$file" ] || tr -cd ' -~' <"$file"
}

sdboot_is_in_use() { sdboot_variable LoaderInfo | grep -q '^systemd-boot'; }

# One line for each kernel, in the loader's order: its version, ID and file, and whether it is the default.
sdboot_entries() {
    SYSTEMD_COLORS=0 SYSTEMD_URLIFY=0 bootctl list --no-pager | awk -v own=$SDBOOT_ENTRY '
        $1 == "title:" { chosen = /\(default\)/ ? "default" : "other" }
        $1 == "id:" { id = $2 }
        $1 == "source:" { file = $2 }
        $1 == "version:" && id != own { print $2, id, file, chosen }
    '
}

sdboot_first() { sdboot_entries | awk -v field="$1" 'NR == 1 { print $field }'; }

sdboot_check() {
    case $(sdboot_first 3) in
    *.conf) ;;
    *) refuse "systemd-boot's first entry is no file in loader/entries, so it cannot be given panic=" ;;
    esac
    [ -w /sys/firmware/efi/efivars ] || refuse "the EFI variables cannot be written"
    if [ ! -e "$STATE" ] && [ "$(sdboot_first 4)$(sdboot_variable LoaderEntryDefault)" != default ]; then
        refuse "systemd-boot has been given another default than its first entry, and a trial would overrule that"
    fi
}

sdboot_own_default() { sdboot_first 1; }

sdboot_entry_of() { sdboot_entries | awk -v wanted="$1" '$1 == wanted { print $2; exit }'; }

sdboot_trial_file() { echo "$(dirname "$(sdboot_first 3)")/$SDBOOT_ENTRY"; }

sdboot_set_default() {
    bootctl set-default "$1"
    settle /boot
}

# With no version and no key to sort by, the entry comes last.
sdboot_boot_once() {
    file=$(sdboot_trial_file)
    {
        echo 'title Trial of a new kernel'
        grep -v -E '^(title|version|sort-key|machine-id)[[:space:]]' "$(sdboot_first 3)"
        echo "options $2"
    } | store "$file"
    settle "$file"
    bootctl set-oneshot $SDBOOT_ENTRY
    settle /boot
}

sdboot_will_boot_once() { [ "$(sdboot_variable LoaderEntryOneShot)" = $SDBOOT_ENTRY ]; }

sdboot_cancel_once() {
    if sdboot_will_boot_once; then bootctl set-oneshot ''; fi
    file=$(sdboot_trial_file)
    if [ -e "$file" ] || [ -e "$file.new" ]; then
        rm -f "$file" "$file.new"
        settle "${file%/*}"
    fi
}

sdboot_unset_default() {
    if [ -n "$(sdboot_variable LoaderEntryDefault)" ]; then bootctl set-default ''; fi
    settle /boot
}
