# @package _global_
# Fine-tuning on a few images.
init: crowd
optim:
  lr: 3e-4
  freeze_norm_after: 0.0
trainer:
  max_steps: 300
