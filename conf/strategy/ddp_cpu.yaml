# Two processes, to try distributed training without GPUs.
accelerator: cpu
devices: 2
