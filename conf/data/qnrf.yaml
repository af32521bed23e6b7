defaults:
  - kind: crowd

name: qnrf
root: ${oc.env:CROWDKIT_DATA,data}/UCF-QNRF
reader:
  _target_: crowdkit.io.datasets.ucf.read_qnrf
  root: ${..root}
