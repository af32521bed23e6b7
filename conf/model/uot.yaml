# @package _global_
defaults:
  - /loss: generalized
  - /backbone: vgg16
  - /optim: adamw

model:
  _target_: null # a task class; null: the one that the network declares
  name: uot
  cell_offset: ${oc.select:loss.cell_offset,0.5}
  network:
    name: density
    width: 256
    neck: false
    activation: ${oc.select:loss.activation,abs}

data:
  batch_size: 4
  crop_size: 512
  scale: [0.75, 1.25]
  min_overlap: 0.3
  photometry: { colour: 0.5, grey: 0.1 }

trainer:
  max_steps: 50_000
