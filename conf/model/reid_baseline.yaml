# @package _global_
defaults:
  - /loss: identity_triplet_centre
  - /backbone: resnet50
  - /optim: adam_baseline

model:
  _target_: null # a task class; null: the one that the network declares
  name: reid_baseline
  distance: cosine # or euclidean, on the vectors as they are
  mirror: false # average the vectors of a crop and its mirror image
  network:
    name: reid_baseline
    last_stride: 1 # 1 or 2
    neck: true # BNNeck
    descriptor: f_i # f_i, after the neck, or f_t, before it
    stem_relu: true # false for weights converted from the official code, which lacks it

trainer:
  max_steps: 22_000
