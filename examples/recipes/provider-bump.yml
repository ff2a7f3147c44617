# Says on Renovate's or Dependabot's pull request what its provider releases will break.
# The runner needs upstate and tofu or terraform on its PATH.
name: provider bump
on:
  pull_request:
    paths: ["**/.terraform.lock.hcl"]
permissions:
  contents: read
  pull-requests: write
jobs:
  check:
    # --fetch runs the providers that the lock files name, so it is not for a stranger's branch.
    if: contains(fromJSON('["renovate[bot]", "dependabot[bot]"]'), github.event.pull_request.user.login)
    runs-on: self-hosted
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      # With credentials that can read the backends, --workdirs in its place checks the states too.
      - run: upstate check --config-only . --fetch --format markdown >"$RUNNER_TEMP/check.md"
      - if: ${{ !cancelled() }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.number }}
        run: gh pr comment "$NUMBER" --body-file "$RUNNER_TEMP/check.md"
