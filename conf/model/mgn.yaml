# @package _global_
defaults:
  - /loss: identity_triplet_mgn
  - /backbone: resnet50
  - /optim: amsgrad_mgn

model:
  _target_: null # a task class; null: the one that the network declares
  name: mgn
  distance: cosine # or euclidean, on the vectors as they are
  mirror: true # average the vectors of a crop and its mirror image
  network:
    name: mgn
    width: 256
    pooling: max # max or average
    triplet_on: globals # globals, or all eight vectors

data:
  height: 384

trainer:
  max_steps: 18_800
