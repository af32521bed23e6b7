# @package _global_
defaults:
  - /loss: euclidean_ssim
  - /backbone: vgg16
  - /optim: adamw_attention
  - override /data/kind: objects

model:
  _target_: null # a task class; null: the one that the network declares
  name: laonet
  cache_gigabytes: 0.0 # for the features of a transformer, which stays frozen
  network:
    name: laonet
    from_hub: ${backbone.pretrained}
    width: 512
    dropout: 0.1
    image_attention: true
    exemplar_attention: true
    scale_aggregation: true
    image_positions: true
    activation: ${oc.select:loss.activation,relu}

trainer:
  max_steps: 300_000
