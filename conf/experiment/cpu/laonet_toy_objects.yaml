# @package _global_
# A narrow LaoNet on a frozen DINOv2-small, whose features are computed once for each scene.
defaults:
  - override /model: laonet
  - override /data: toy_objects
  - override /backbone: dinov2_small
  - override /loss: relative_poisson
  - override /optim: muon_laonet

recipe: cpu/laonet_toy_objects

model:
  cache_gigabytes: 3.0
  network: { width: 96, dropout: 0.0, image_positions: false }

data:
  exemplar_side: [32, 52]
  tile: 672
  sampling: { crop_size: 336, scale: [1.0, 1.0], zoom_step: 2.0, mirror: false, most_boxes: 3, box_jitter: 0.2 }

trainer:
  max_steps: 1500
  validations: 1
