defaults:
  - _self_
  - command
  - data: sha
  - model: p2pnet # brings its loss, backbone and optim
  - optional preset: ${model}/${data} # crop, resize, batch and length for this pair
  - strategy: auto
  - logger: csv
  - callbacks: [] # one option, or a list of them
  - sweep: null # with -m
  - experiment: null
  - optional preset@_global_: ${experiment}/${data} # an experiment's settings for its own dataset's reader
  - tricks: null # the strong baseline with only its first few tricks
  - without: null # LaoNet without one of its components
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

seed: 0
resume: null # a run folder to continue
redo: false # in a sweep: train even the jobs that are finished
init: null # a weights file to start from
test: true # score the test split, once, at the end
select_on: val # what chooses the weights and the threshold: val, test (as most papers do) or last
recipe: default # an experiment puts its name here
variant: null # and so does an option of tricks or without, for reports
compile: false # train through torch.compile
callbacks: {}

trainer: # any other argument of Lightning's Trainer can be given too, such as trainer.max_epochs
  max_steps: ???
  validations: 5 # evenly spaced, the last at the end
  precision: auto # auto, float32, bfloat16 or float16; the last two are mixed precision
  checkpoint_minutes: 2.0
  log_every_n_steps: 20
