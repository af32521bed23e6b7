# @package _global_
defaults:
  - /loss: identity_triplet_centre
  - /backbone: resnet50
  - /optim: adam_baseline

model:
  _target_: null # a task class; null: the one that the network declares
  name: reid_hybrid
  distance: cosine # or euclidean, on the vectors as they are
  mirror: false # average the vectors of a crop and its mirror image
  stages: [0.5, 0.55] # fractions of the run at which the stripes end and the part classifier's own stage ends
  network:
    name: reid_hybrid
    parts: 6
    width: 256
    global_share: 0.5 # of the similarity
    refine: true # false keeps the stripes

data:
  height: 384

trainer:
  max_steps: 22_000
