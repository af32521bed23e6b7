#!/usr/bin/env bash
# The short ablations of docs/ablations.md: experiments/sweeps.sh SWEEP [OVERRIDE...]
set -euo pipefail
sweep=$1

case $sweep in
  p2pnet_matching | p2pnet_stride)
    # Without the count head, whose count would not depend on the points.
    budget=(experiment=cpu/p2pnet_sha loss=hungarian_absolute data.val_fraction=0.2 trainer.max_steps=2000) ;;
  density_loss)
    budget=(experiment=cpu/uot_sha data.val_fraction=0.2 trainer.max_steps=2000) ;;
  reid_tricks)
    budget=(backbone=resnet18 data.height=128 data.width=64 data.batch_size=32 data.val_fraction=0.15
      optim.lr=1e-3 optim.freeze_stride=4 trainer.max_steps=1400) ;;
  laonet_components)
    # With the paper's loss, since one of the four components is its SSIM term.
    budget=(experiment=cpu/laonet_toy_objects loss=euclidean_ssim model.network.activation=softplus
      data.reader.train=400 trainer.max_steps=800) ;;
  *)
    echo "There is no short form of the sweep $sweep." >&2
    exit 2 ;;
esac

python -m crowdkit.train -m "sweep=$sweep" seed=0,1 test=false trainer.validations=3 "${budget[@]}" "${@:2}"
crowdkit report "runs/sweeps/$sweep" --out "experiments/results/$sweep"
rm "experiments/results/$sweep/report.html" # it repeats the table and the picture
