# @package _global_
variant: without exemplar attention
model: { network: { exemplar_attention: false } }
