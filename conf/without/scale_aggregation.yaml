# @package _global_
variant: without scale aggregation
model: { network: { scale_aggregation: false } }
