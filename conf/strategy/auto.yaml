# The best single device.
accelerator: auto
devices: 1
