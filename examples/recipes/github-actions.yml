# Reports pending upgrades on a pull request, and applies them once it is merged.
# The runner needs upstate on its PATH, and the credentials of the backends.
name: states
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read
concurrency: states-${{ github.ref }}
jobs:
  upgrade:
    runs-on: self-hosted
    env:
      # Backups hold secrets. Keep them on the runner, and never upload them as artifacts.
      UPSTATE_DATA_DIR: /var/lib/upstate
    steps:
      - uses: actions/checkout@v4
      - id: plan
        run: |
          status=0
          upstate plan --workdirs . --no-plugins --strict --detailed-exitcode --format markdown \
            >>"$GITHUB_STEP_SUMMARY" || status=$?
          echo "status=$status" >>"$GITHUB_OUTPUT"
          test "$status" = 0 || test "$status" = 2
      - if: steps.plan.outputs.status == '2' && github.event_name == 'push'
        run: upstate apply --workdirs . --no-plugins --strict --auto-approve --lock-timeout 5m
