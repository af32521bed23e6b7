defaults:
  - kind: crowd

name: ucf50
root: ${oc.env:CROWDKIT_DATA,data}/UCF_CC_50
fold: all # 0 to 4; all runs the five and pools their scores
folds: 5
reader:
  _target_: crowdkit.datasets.read_ucf50
  root: ${..root}
  fold: ${..fold}
