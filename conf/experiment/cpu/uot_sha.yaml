# @package _global_
# The Generalized Loss, with a count term, on ResNet-18 with a narrow neck and head.
defaults:
  - override /model: uot
  - override /data: sha
  - override /backbone: resnet18
  - override /loss: generalized_counted
  - override /optim: muon

recipe: cpu/uot_sha

model:
  network: { width: 64, neck: true }

data:
  resize: { factor: 1.25, min_short_side: 640 }
  batch_size: 10
  crop_size: 160
  scale: [0.7, 1.3]
  min_overlap: null

trainer:
  max_steps: 3800
  validations: 1
