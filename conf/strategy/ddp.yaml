# One process per GPU.
accelerator: gpu
devices: all
