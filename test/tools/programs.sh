# shellcheck shell=bash
# Programs that Debian lacks, at pinned versions: from PATH, else conda-forge, else their makers'
# releases. Sourced by ./dev.

kubernetes=${ROTA_KUBERNETES:-1.34}
case $kubernetes in
1.34) kubernetes=1.34.3 ;;
1.30) kubernetes=1.30.3 ;;
esac

# Sets the caller's version, package (conda-forge's), binary (its name there) and ask (the arguments
# that make it print its version).
describe() {
    binary=$1 ask=(--version)
    case $1 in
    kube-*) version=$kubernetes package=kubernetes-server ;;
    kubelet) version=$kubernetes package=kubernetes-node ;;
    kubectl) version=$kubernetes package=kubernetes-client ask=(version --client) ;;
    helm) version=4.2.0 package=kubernetes-helm ask=(version) ;;
    helm3) version=3.19.0 package=kubernetes-helm ask=(version) binary=helm ;;
    ruff) version=0.16.9 package=ruff ;;
    mypy) version=2.3.0 package=mypy ;;
    actionlint) version=1.7.12 package=actionlint ;;
    syft) version=1.44.0 package=syft ;;
    *) die "no version of $1 is pinned" ;;
    esac
}

from_conda_forge() {
    local target=$1 installer prefix=${cache:?}/conda/$package-$version
    if [[ ! -x $prefix/bin/$binary ]]; then
        installer=$(command -v micromamba mamba conda | head -n 1) || true
        [[ $installer ]] || return
        say "Installing $package $version from conda-forge"
        rm -rf "$prefix"
        "$installer" create -qy -p "$prefix" --override-channels -c conda-forge \
            "$package=$version" || return
    fi
    ln -sf "$prefix/bin/$binary" "$target"
}

# download URL CHECKSUMS FILE: CHECKSUMS is the URL of one SHA-256 sum, or of a list of them.
download() {
    local url=$1 file=$3 sum
    sum=$(curl -fsSL --retry 3 "$2" | awk -v name="${url##*/}" \
        'NF == 1 || $2 == name || $2 == "*" name { print $1; exit }') || die "cannot fetch $2"
    curl -fL --retry 3 --progress-bar -o "$file" "$url" || die "cannot fetch $url"
    sha256sum --check --quiet <<<"$sum  $file" || die "$url does not match its checksum"
}

from_release() {
    local target=$1 arch url sums member='' draft=$1.download
    arch=$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
    case $binary in
    kube*)
        url=https://dl.k8s.io/release/v$version/bin/linux/$arch/$binary sums=$url.sha256
        ;;
    helm)
        url=https://get.helm.sh/helm-v$version-linux-$arch.tar.gz sums=$url.sha256sum
        member=linux-$arch/helm
        ;;
    ruff)
        member=ruff-$(uname -m)-unknown-linux-gnu/ruff
        url=https://github.com/astral-sh/ruff/releases/download/$version/${member%/*}.tar.gz
        sums=$url.sha256
        ;;
    actionlint)
        url=https://github.com/rhysd/actionlint/releases/download/v$version/actionlint_$version
        sums=${url}_checksums.txt url=${url}_linux_$arch.tar.gz member=actionlint
        ;;
    syft)
        url=https://github.com/anchore/syft/releases/download/v$version/syft_$version
        sums=${url}_checksums.txt url=${url}_linux_$arch.tar.gz member=syft
        ;;
    mypy) # Its makers publish it for pip. The distribution's is years older, and finds other faults.
        need_packages python3-venv
        /usr/bin/python3 -m venv "$target.venv"
        "$target.venv/bin/pip" install --quiet "mypy==$version"
        ln -sf "$target.venv/bin/mypy" "$target"
        return
        ;;
    esac
    say "Downloading $binary $version"
    need_packages curl ca-certificates
    download "$url" "$sums" "$draft"
    if [[ $member ]]; then
        tar -xzOf "$draft" "$member" >"$draft.member"
        mv "$draft.member" "$draft"
    fi
    chmod +x "$draft"
    mv "$draft" "$target"
}

# Puts each program on PATH.
need_programs() {
    local name version package binary ask folder
    for name; do
        describe "$name"
        [[ $("$name" "${ask[@]}" 2>/dev/null) =~ (^|[^0-9.])"$version"($|[^0-9]) ]] && continue
        folder=$cache/programs/$name-$version
        if [[ ! -x $folder/$name ]]; then
            mkdir -p "$folder"
            from_conda_forge "$folder/$name" || from_release "$folder/$name"
        fi
        PATH=$folder:$PATH
    done
}
