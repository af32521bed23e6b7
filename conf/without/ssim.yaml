# @package _global_
variant: without SSIM
loss: { ssim_weight: 0.0 }
