# @package _global_
# The bundled object counter's recipe, which also takes data.reader.artwork: see docs/objects.md.
defaults:
  - override /model: objects
  - override /data: toy_objects
  - override /optim: muon_objects

recipe: cpu/objects_toy_objects

model:
  cache_gigabytes: 6.0

data:
  sampling: { scale: [1.0, 1.0], zoom_step: 2.0, mirror: false } # one view of each scene, so features are reused

trainer:
  max_steps: 2000
  validations: 1
