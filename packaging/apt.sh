# shellcheck shell=bash
# An apt with sources and state of its own. It needs no root, and leaves the machine's apt as it is.

# private_apt FOLDER TYPE ARCHITECTURE [EDIT]
# Reads the distribution's own repositories as TYPE, which is deb or deb-src, and as the sed script EDIT
# changes them. Afterwards `apt-get -c FOLDER/apt.conf` uses them. The machine's pins do not apply, since
# they could hold a security update back.
private_apt() {
    local folder=$1 type=$2 architecture=$3 edit=${4:-} file
    mkdir -p "$folder"/{sources,lists/partial,archives/partial}
    rm -f "$folder"/sources/*
    for file in /etc/apt/sources.list /etc/apt/sources.list.d/{debian,ubuntu}.sources; do
        [[ -f $file ]] || continue
        sed -E "/^deb-src |cdrom:/d; s/^deb /$type /; s/^Types:.*/Types: $type/; $edit" "$file" \
            >"$folder/sources/${file##*/}"
    done
    cat >"$folder/apt.conf" <<END
Dir::Etc::SourceList "/dev/null";
Dir::Etc::SourceParts "$folder/sources";
Dir::Etc::Preferences "/dev/null";
Dir::Etc::PreferencesParts "/dev/null";
Dir::State::Lists "$folder/lists";
Dir::State::Status "/dev/null";
Dir::Cache "$folder";
Dir::Cache::pkgcache "pkgcache.bin";
Acquire::Check-Valid-Until "true";
APT::Default-Release "";
APT::Sandbox::User "$(id -un)";
APT::Architecture "$architecture";
#clear APT::Architectures;
APT::Architectures { "$architecture"; };
#clear APT::Update;
END
    update_index "$folder"
}

# Fails unless the index is now current. The tests set ROTA_ALLOW_OLD_INDEX, since they ask often and
# should also run offline.
update_index() {
    local folder=$1 allow_old=${ROTA_ALLOW_OLD_INDEX:-}
    [[ $allow_old && $(find "$folder" -maxdepth 1 -name updated -mmin -60) ]] && return
    if apt-get -c "$folder/apt.conf" -qq --error-on=any update; then
        touch "$folder/updated"
    elif [[ $allow_old && -e $folder/updated ]]; then
        echo "The package index in $folder could not be updated, and may be out of date." >&2
    else
        echo "The package index could not be updated, so the current packages are unknown." \
            "apt gives the cause above." >&2
        return 1
    fi
}
