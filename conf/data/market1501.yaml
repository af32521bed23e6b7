defaults:
  - kind: people

name: market1501
root: ${oc.env:CROWDKIT_DATA,data}/Market-1501-v15.09.15
reader:
  _target_: crowdkit.datasets.read_market1501
  root: ${..root}
