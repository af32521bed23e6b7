early_stopping:
  _target_: lightning.pytorch.callbacks.EarlyStopping
  monitor: null # null: the score that chooses the weights
  mode: null # min or max; null: that of the score
  patience: 3 # validations without a gain; raise trainer.validations to suit it
  min_delta: 0.0
