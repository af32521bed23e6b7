_target_: lightning.pytorch.loggers.TensorBoardLogger
name: tensorboard # a folder inside the run's
version: ""
default_hp_metric: false
