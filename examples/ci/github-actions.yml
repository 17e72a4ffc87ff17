# Runs sweep.toml for at most 50 minutes a night, going on where the last run stopped, and fails if
# the finished sweep's best result is not good enough. winnow must be on the runner's PATH.
name: sweep
on:
  workflow_dispatch:
  schedule:
    - cron: "0 2 * * *"
concurrency: sweep
jobs:
  sweep:
    runs-on: self-hosted
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      # A cache entry cannot be changed, so each run saves its own and restores the newest.
      - uses: actions/cache/restore@v4
        with:
          path: sweep.winnow
          key: sweep-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: sweep-
      - id: sweep
        name: Resume the sweep, or run it again if its code has changed
        run: |
          code=0
          winnow run sweep.toml --time-limit 50m --accept-changes discard || code=$?
          echo "code=$code" >> "$GITHUB_OUTPUT"
          [ "$code" = 75 ] || exit "$code"
      # A cancelled job signals only the step's shell, and a directory that is changing is not saved.
      - if: always() && hashFiles('sweep.winnow/sweep.db') != ''
        name: Stop the sweep
        run: winnow stop sweep.winnow
      - if: always() && hashFiles('sweep.winnow/sweep.db') != ''
        uses: actions/cache/save@v4
        with:
          path: sweep.winnow
          key: sweep-${{ github.run_id }}-${{ github.run_attempt }}
      - if: steps.sweep.outputs.code == '0'
        name: Check the result
        run: winnow best sweep.toml --require 'accuracy >= 0.95'
