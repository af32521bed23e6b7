# @package _global_
defaults:
  - /loss: identity
  - /backbone: resnet50
  - /optim: sgd_rpp

model:
  _target_: null # a task class; null: the one that the network declares
  name: pcb_rpp
  distance: cosine # or euclidean, on the vectors as they are
  mirror: false # average the vectors of a crop and its mirror image
  stages: [0.857, 0.929] # fractions of the run at which the stripes end and the part classifier's own stage ends
  network:
    name: pcb
    parts: 6
    width: 256
    shared_reduction: true
    descriptor: G # G, the pooled parts, or H, the reduced ones
    dropout: 0.5
    refine: true

data:
  height: 384

trainer:
  max_steps: 14_140
