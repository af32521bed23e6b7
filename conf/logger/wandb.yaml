_target_: lightning.pytorch.loggers.WandbLogger
project: crowdkit
entity: null
group: ${sweep_name}
offline: false # true needs no login; upload later with `wandb sync`
