defaults:
  - kind: crowd

name: qnrf
root: ${oc.env:CROWDKIT_DATA,data}/UCF-QNRF
reader:
  _target_: crowdkit.datasets.read_qnrf
  root: ${..root}
