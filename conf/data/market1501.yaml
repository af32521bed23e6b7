defaults:
  - kind: people

name: market1501
root: ${oc.env:CROWDKIT_DATA,data}/Market-1501-v15.09.15
reader:
  _target_: crowdkit.io.datasets.market1501.read
  root: ${..root}
