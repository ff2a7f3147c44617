# Sourced by the test scripts: installs programs from conda-forge under target/tools, once.
source scripts/filters.sh
export UPSTATE_TOOLS="$PWD/target/tools"

# conda_install FOLDER PACKAGE...
conda_install() {
    local prefix=$1
    shift
    if [[ $(cat "$prefix/installed" 2>/dev/null) != "$*" ]]; then
        rm -rf "$prefix"
        micromamba create --quiet --yes --prefix "$prefix" --override-channels -c conda-forge "$@"
        echo "$*" >"$prefix/installed"
    fi
}

conda_install "$UPSTATE_TOOLS" \
    --no-deps terraform=1.15.5 opentofu=1.11.5 terragrunt=1.0.6 terraform-provider-random=3.9.0 zstd libzlib

# install_providers NAME=VERSION...: each into a folder NAME-VERSION under UPSTATE_PROVIDERS.
export UPSTATE_PROVIDERS="$UPSTATE_TOOLS/providers"
install_providers() {
    local release
    for release; do
        conda_install "$UPSTATE_PROVIDERS/${release/=/-}" --no-deps "terraform-provider-$release"
    done
}

# isolated COMMAND...: runs it with no network but loopback.
isolated() {
    unshare --map-root-user --net bash -c 'ip link set lo up && exec "$@"' bash "$@"
}

# run_ignored FILTER...: runs the ignored tests whose names hold one. Each must match some test.
run_ignored() {
    require_ignored_tests "$@" || return
    isolated cargo test --locked --offline --test integration -- --ignored "$@"
}
