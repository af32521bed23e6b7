_target_: crowdkit.fit.Optimisation
optimizer:
  _target_: torch.optim.AdamW
  _partial_: true
  fused: true
lr: 2e-4
backbone_lr_factor: 0.5
weight_decay: 1e-4
warmup: 0.05 # this and the other durations are fractions of trainer.max_steps
decay: cosine # cosine, or steps: times 0.1 at each milestone
milestones: []
clip_norm: 1.0
freeze_stride: 2 # backbone layers up to this stride keep their pretrained weights; 0 trains all
freeze_norm_after: 1.0 # from here on BatchNorm uses its running statistics
