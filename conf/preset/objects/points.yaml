# @package _global_
# Fine-tuning on a few images.
init: objects
data:
  sampling: { borrowed: 0.0 } # each photo may show another kind of object under the same label
optim:
  lr: 5e-4
trainer:
  max_steps: 300
