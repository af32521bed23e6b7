# @package _global_
# Fine-tuning on a few images.
optim:
  lr: 5e-4
trainer:
  max_steps: 300
