# The strong baseline's: of 120 epochs, 10 warm up, and the rate drops after 40 and 70.
defaults:
  - adam

lr: 3.5e-4
weight_decay: 5e-4
warmup: 0.083
milestones: [0.333, 0.583]
