defaults:
  - kind: objects

name: fsc147
root: ${oc.env:CROWDKIT_DATA,data}/FSC147
reader:
  _target_: crowdkit.io.datasets.fsc147.read
  root: ${..root}
