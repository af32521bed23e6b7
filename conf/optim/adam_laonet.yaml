# LaoNet's rate. The paper gives no weight decay; this is that of its first author's crowd counter.
defaults:
  - adam

lr: 5e-6
weight_decay: 1e-5
