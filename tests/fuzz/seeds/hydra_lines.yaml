hydra:
  sweeper:
    n_trials: 3
    params:
      lr: tag(log, interval(1, 9))
      db: a
