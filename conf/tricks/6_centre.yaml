# @package _global_
# All the tricks. Each lower number removes one more.
variant: 6_centre
loss: { centre_weight: 5e-4 }
