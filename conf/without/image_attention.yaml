# @package _global_
variant: without image attention
model: { network: { image_attention: false } }
