_target_: crowdkit.training.loggers.WandbLogger
project: crowdkit
entity: null
group: null
offline: false # true needs no login; upload later with `wandb sync`
