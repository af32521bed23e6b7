#!/usr/bin/env bash
# The short ablations of docs/ablations.md: experiments/sweeps.sh SWEEP [OVERRIDE...]
set -euo pipefail
sweep=$1

case $sweep in
  p2pnet_matching | p2pnet_stride)
    # Without the count head, whose count would not depend on the points.
    budget=(experiment=cpu/p2pnet_sha loss=hungarian_absolute data.val_fraction=0.2 trainer.max_steps=2000) ;;
  *)
    echo "There is no short form of the sweep $sweep." >&2
    exit 2 ;;
esac

python -m crowdkit.train -m "sweep=$sweep" seed=0,1 test=false trainer.validations=3 "${budget[@]}" "${@:2}"
crowdkit report "runs/sweeps/$sweep" --out "experiments/results/$sweep"
rm "experiments/results/$sweep/report.html" # it repeats the table and the picture
