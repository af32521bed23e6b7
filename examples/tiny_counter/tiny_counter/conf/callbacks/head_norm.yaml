head_norm:
  _target_: tiny_counter.training.LogHeadNorm
