# PCB's, with 10 more epochs at its final rate for the two stages of refinement.
defaults:
  - sgd_pcb

milestones: [0.571]
