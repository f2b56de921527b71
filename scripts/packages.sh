# shellcheck shell=bash
# Installs the groups of packages.txt.

# packages_of SOURCE GROUP...
packages_of() {
    awk -v source="$1" -v groups=" ${*:2} " \
        '$2 == source && index(groups, " " $1 " ") { for (i = 3; i <= NF; i++) print $i }' \
        scripts/packages.txt | sort -u
}

is_debian() {
    grep -qsx 'ID=debian' /etc/os-release
}

missing_debian_packages() {
    comm -23 <(packages_of debian "$@") \
        <(dpkg-query -W -f '${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p' | sort -u)
}

install_debian() {
    local missing as_root=()
    if ! is_debian; then
        echo "This needs the equivalents of these Debian packages: $(packages_of debian "$@" | xargs)"
        return
    fi
    mapfile -t missing < <(missing_debian_packages "$@")
    ((${#missing[@]})) || return 0
    echo "Installing from Debian: ${missing[*]}"
    if ((EUID != 0)); then
        command -v sudo >/dev/null || die "there is no sudo: install them as root, and run this again"
        as_root=(sudo)
    fi
    local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600)
    "${apt[@]}" update
    "${apt[@]}" install --no-install-recommends "${missing[@]}" >/dev/null
}

# is_current FOLDER LIST
is_current() {
    [[ -f $1/wanted && $(<"$1/wanted") == "$2" ]]
}

# A group's conda-forge packages go in build/conda/GROUP, which is remade when the list changes.
install_conda() {
    local wanted prefix=$root/build/conda/$1
    mapfile -t wanted < <(packages_of conda "$1")
    ((${#wanted[@]})) || return 0
    is_current "$prefix" "${wanted[*]}" && return
    if ! command -v micromamba >/dev/null; then
        echo "There is no micromamba to install these from conda-forge, so they must be on PATH: ${wanted[*]}"
        return
    fi
    echo "Installing from conda-forge: ${wanted[*]}"
    rm -rf "$prefix"
    micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "${wanted[@]}"
    echo "${wanted[*]}" >"$prefix/wanted"
}

# The tools of package.json go in node_modules/, which is remade when the lock file changes.
install_npm() {
    local wanted
    wanted=$(sha256sum <package-lock.json)
    is_current node_modules "$wanted" && return
    if ! command -v npm >/dev/null; then
        echo "There is no npm. Checking and testing the viewer's page needs it, with Node.js 20 or later."
        return
    fi
    echo "Installing from npm: the tools of package.json"
    npm ci --ignore-scripts --no-audit --no-fund --loglevel=error >/dev/null
    echo "$wanted" >node_modules/wanted
}

# apt gets lists of its own, so the system never learns of these architectures.
unpack_foreign() {
    local wanted architecture folder package
    mapfile -t wanted < <(packages_of foreign "$@")
    ((${#wanted[@]})) && is_debian || return 0
    for architecture in s390x armhf; do
        folder=$root/build/foreign/$architecture
        is_current "$folder" "${wanted[*]}" && continue
        echo "Unpacking Debian's $architecture packages in $folder: ${wanted[*]}"
        rm -rf "$folder"
        mkdir -p "$folder/apt/partial"
        local apt=(apt-get -qq -o APT::Architecture="$architecture" -o APT::Architectures="$architecture"
            -o Dir::State::Lists="$folder/apt" -o Dir::Cache="$folder/apt" -o Dir::State::status=/dev/null
            -o Acquire::Languages=none -o APT::Sandbox::User="$(id -un)")
        "${apt[@]}" update
        (cd "$folder/apt" && "${apt[@]}" download "${wanted[@]}")
        for package in "$folder"/apt/*.deb; do
            dpkg-deb --extract "$package" "$folder"
        done
        rm -rf "$folder/apt"
        echo "${wanted[*]}" >"$folder/wanted"
    done
}

dev_install() {
    local group
    for group; do
        grep -q "^$group " scripts/packages.txt || die "no group '$group' in scripts/packages.txt"
    done
    for group; do
        install_conda "$group"
    done &
    local conda=$!
    install_debian "$@"
    unpack_foreign "$@"
    [[ " $* " != *" heavy "* && " $* " != *" bench "* ]] || install_npm
    wait "$conda"
}
