"""The `crowdkit` command, from start to exit."""

from functools import partial

from experiments.benchmarks.inputs import (
    LIGHT_REID,
    person_crops,
    street_photos,
    street_video,
    untrained_weights,
)
from experiments.benchmarks.measuring import Case, measure_program, measure_verb

# Each repeat then has everything to do again.
INDEX_AFRESH = "import os, sys; from crowdkit.cli import main; assert not main(); os.remove(sys.argv[-1])"


def cases(scratch):
    (photo,) = street_photos(scratch / "photo", 1)
    yield Case("`crowdkit --help`", "", partial(measure_verb, "--help"))
    yield Case(
        "`crowdkit count`",
        "1 photo",
        partial(measure_verb, "count", photo),
        {"`import torch`": partial(measure_program, "import torch")},
    )
    counting = partial(measure_verb, "count", "--out", scratch / "out")
    for number in (10, 100):
        folder = street_photos(scratch / f"folder{number}", number)[0].parent
        yield Case("`crowdkit count --out`", f"{number} photos", partial(counting, folder))
    for seconds in (6, 60):
        video = street_video(scratch / f"{seconds}.mp4", seconds)
        yield Case("`crowdkit count --out`", f"{seconds} s of video", partial(counting, video))

    weights = untrained_weights(scratch / "light.safetensors", *LIGHT_REID)
    for number in (100, 1000):
        folder = person_crops(scratch / f"crops{number}", number)[0].parent
        arguments = ["index", folder, "--weights", weights, "--out", scratch / "people.gallery"]
        yield Case(
            "`crowdkit index`", f"{number:,} crops", partial(measure_program, INDEX_AFRESH, *arguments)
        )
