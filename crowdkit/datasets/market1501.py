"""Market-1501 (Zheng et al., ICCV 2015)."""

import re
from pathlib import Path

from crowdkit.datasets.layout import find_folder, images_in, missing_dataset
from crowdkit.errors import InputError
from crowdkit.structures import Record, Splits

JUNK = -1  # badly detected crops, which the protocol ignores; identity 0, the distractors, stays


def read_market1501(root: str | Path) -> Splits:
    root = Path(root)
    train = _read_folder(find_folder(root, "bounding_box_train"))
    queries = _read_folder(find_folder(root, "query"), is_query=True)
    gallery = _read_folder(find_folder(root, "bounding_box_test"))
    test = queries + gallery if queries and gallery else []
    if not train and not test:
        raise missing_dataset(
            "Market-1501",
            root,
            layout="bounding_box_train/, bounding_box_test/ and query/, each with JPEG files",
            source="https://zheng-lab.cecs.anu.edu.au/Project/project_reid.html",
        )
    return Splits(train=train, test=test, published_sizes={"train": 12_936, "test": 3_368 + 15_913})


def _read_folder(folder: Path | None, *, is_query: bool = False) -> list[Record]:
    records = []
    for path in images_in(folder):
        if not (match := re.match(r"(-1|\d+)_c(\d+)", path.name)):
            raise InputError(f"{path} is not named IDENTITY_cCAMERA..., as in 0002_c1s1_000451_03.jpg.")
        if int(match[1]) != JUNK:
            records.append(Record(path, identity=int(match[1]), camera=int(match[2]), is_query=is_query))
    return records
