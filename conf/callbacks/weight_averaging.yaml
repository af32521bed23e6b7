# Validates and keeps a moving average of the weights.
weight_averaging:
  _target_: lightning.pytorch.callbacks.EMAWeightAveraging
  decay: 0.99 # it remembers about 1 / (1 - decay) steps, which must be a small part of the run
