# Runs sweep.toml for at most 50 minutes, going on where the last job stopped, and fails if the
# finished sweep's best result is not good enough. winnow must be on the runner's PATH.
sweep:
  timeout: 1h
  resource_group: sweep
  cache:
    key: sweep-$CI_COMMIT_REF_SLUG
    paths:
      - sweep.winnow/
    when: always
  script:
    # Some runners report any failed command as exit code 1, so the code is passed on by hand.
    # A commit that changes what trials read runs the sweep again.
    - winnow run sweep.toml --time-limit 50m --accept-changes discard || exit $?
    - winnow best sweep.toml --require 'accuracy >= 0.95'
  after_script:
    # This runs before the cache is saved, also when the job was cancelled.
    - test ! -e sweep.winnow/sweep.db || winnow stop sweep.winnow
  allow_failure:
    exit_codes: 75 # not finished yet: run the job again
