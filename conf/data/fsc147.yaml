defaults:
  - kind: objects

name: fsc147
root: ${oc.env:CROWDKIT_DATA,data}/FSC147
reader:
  _target_: crowdkit.datasets.read_fsc147
  root: ${..root}
