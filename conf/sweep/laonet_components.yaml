# @package _global_
# LaoNet whole, and without each of its four components.
defaults:
  - override /model: laonet
  - override /data: fsc147

sweep_name: laonet_components

hydra:
  sweeper:
    params:
      without: nothing,image_attention,exemplar_attention,scale_aggregation,ssim
