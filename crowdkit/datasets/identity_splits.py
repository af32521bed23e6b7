"""Holding people out of training, and dividing their images into queries and a gallery."""

import logging
import random
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from crowdkit.errors import InputError, check_fraction
from crowdkit.structures import Record, Splits

FEWEST_HELD_OUT = 2  # one person alone is always found

log = logging.getLogger(__name__)


def hold_out_people(
    splits: Splits,
    *,
    val_fraction: float,
    test_fraction: float,
    look_alikes: bool = False,
    trained_on: Collection[Path] = (),
) -> Splits:
    """Fill the splits that the dataset lacks with about these shares of its identities.

    Each identity draws a lot from its own number. Adding people or images later therefore never moves
    somebody whom a model was trained on into its test split.
    """
    check_fraction(val_fraction=val_fraction, test_fraction=test_fraction)
    train, val, test = _with_usable_cameras(splits.train), splits.val, splits.test
    if not test and test_fraction:
        train, test = _hold_out(train, test_fraction, "test")
    if not val and val_fraction:
        train, val = _hold_out(train, val_fraction, "val")
    return replace(splits, train=train, val=val, test=test)


def by_identity(records: list[Record]) -> dict[int, list[Record]]:
    people = defaultdict(list)
    for record in records:
        people[record.identity].append(record)
    return dict(sorted(people.items()))


def _with_usable_cameras(records: list[Record]) -> list[Record]:
    """Matches count only across cameras, so without any such match the cameras must be ignored."""
    if all(record.camera is None for record in records) or any(map(_queries, by_identity(records).values())):
        return records
    log.info("Nobody is seen by two cameras, so the cameras are ignored.")
    return [replace(record, camera=None) for record in records]


def _hold_out(records: list[Record], fraction: float, split: str) -> tuple[list[Record], list[Record]]:
    people = by_identity(records)
    lots = {identity: random.Random(f"{split} {identity}").random() for identity in people}
    findable = sorted(lots[identity] for identity, images in people.items() if _queries(images))
    if len(findable) < FEWEST_HELD_OUT:
        raise InputError(
            f"Too few people have several images to fill the {split} split. "
            f"Add some, or set data.{split}_fraction=0."
        )
    held = {identity for identity, lot in lots.items() if lot <= max(fraction, findable[FEWEST_HELD_OUT - 1])}
    queries = {query for identity in held for query in _queries(people[identity])}
    return (
        [record for record in records if record.identity not in held],
        [replace(record, is_query=record in queries) for record in records if record.identity in held],
    )


def _queries(images: list[Record]) -> list[Record]:
    """Of one person's images, those to search for. Each leaves a true match in the gallery."""
    if images[0].camera is None:
        return images[1::4]
    queries: list[Record] = []
    for candidate in {image.camera: image for image in images}.values():  # one per camera, as in Market-1501
        chosen = [*queries, candidate]
        gallery_cameras = {image.camera for image in images if image not in chosen}
        if all(gallery_cameras - {query.camera} for query in chosen):
            queries = chosen
    return queries
