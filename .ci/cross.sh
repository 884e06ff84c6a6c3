# Sourced by the scripts that build for other systems, from the repository's root.

# Installs those of the named Debian packages that are missing.
install_packages() {
    if ! dpkg-query --status "$@" >/dev/null 2>&1; then
        local apt=(env DEBIAN_FRONTEND=noninteractive apt-get)
        [ "$(id -u)" = 0 ] || apt=(sudo "${apt[@]}")
        "${apt[@]}" update
        "${apt[@]}" install --yes --no-install-recommends "$@"
    fi
}

# Gives `cross_cargo` a standard library for the target $1.
#
# Where rustup cannot fetch one, cargo builds it from conda-forge's copy of the source, whose folder
# is then in `std_source`.
use_target() {
    target=$1 std_source=
    [ -d "$(rustc --print target-libdir --target "$1")" ] && return
    local version prefix
    version=$(rustc --version | cut -d' ' -f2)
    prefix=$PWD/target/rust-src-$version
    if [ ! -d "$prefix" ]; then
        rustup target add "$1" && return
        micromamba create --yes --quiet --no-deps --prefix "$prefix" --channel conda-forge "rust-src=$version"
    fi
    std_source=$prefix/lib/rustlib/src/rust/library
}

# Runs cargo's command $1 for that target.
cross_cargo() {
    local options=(--target "$target" --target-dir target/cross)
    if [ -z "$std_source" ]; then
        cargo "$1" "${options[@]}" "${@:2}"
    else
        RUSTC_BOOTSTRAP=1 __CARGO_TESTS_ONLY_SRC_ROOT=$std_source cargo "$1" -Zbuild-std "${options[@]}" "${@:2}"
    fi
}
