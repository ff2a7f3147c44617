# Sourced by whatever runs ignored tests by name. `cargo test` passes when a filter matches nothing,
# so a module that is renamed would otherwise drop out of the checks unnoticed.

# require_ignored_tests ARGUMENT...: builds the tests, and fails unless each filter among the test
# program's arguments matches an ignored test.
require_ignored_tests() {
    local filters=() options=() filter listed status=0
    while (($#)); do
        case $1 in
        --skip | --color | --test-threads) options+=("$1" "$2") && shift ;;
        --format) shift ;; # It would change the list.
        --format=* | --quiet | -q) ;;
        -*) options+=("$1") ;;
        *) filters+=("$1") ;;
        esac
        shift
    done
    cargo test --locked --test integration --no-run || return
    for filter in "${filters[@]}"; do
        listed=$(cargo test --quiet --locked --test integration -- \
            --ignored --list "${options[@]}" "$filter") || return
        if ! grep -q ': test$' <<<"$listed"; then
            echo "no ignored test matches the filter '$filter'" >&2
            status=1
        fi
    done
    return $status
}
