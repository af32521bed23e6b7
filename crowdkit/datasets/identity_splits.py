"""Holding people out of training, and dividing their images into queries and a gallery."""

import logging
import random
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from crowdkit.datasets.copies import look_alike_groups, repeated_images
from crowdkit.datasets.splits import without_copies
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
    somebody whom a model was trained on into its test split. Splits that the dataset has are kept.

    Args:
        look_alikes: Keep on one side the people whose images look alike, as those of one person under two
            names do, and score no image against its near-copy.
        trained_on: Images that the starting weights know. Their people are held out only if nobody else
            can be.
    """
    check_fraction(val_fraction=val_fraction, test_fraction=test_fraction)
    train = _with_usable_cameras(splits.train)
    scored = {"test": splits.test, "val": splits.val}
    for split, fraction in (("test", test_fraction), ("val", val_fraction)):
        if scored[split]:
            _warn_of_shared_people(train, scored[split], split)
            scored[split] = _ready_to_score(scored[split], split, look_alikes)
        elif train and fraction:
            train, scored[split] = _hold_out(train, fraction, split, look_alikes, set(trained_on))
    return replace(splits, train=train, val=scored["val"], test=scored["test"])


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


def _warn_of_shared_people(train: list[Record], records: list[Record], split: str) -> None:
    if shared := {record.identity for record in train} & {record.identity for record in records}:
        log.warning(
            "%d people of the given %s split are also trained on, so its scores say little about new people.",
            len(shared),
            split,
        )


def _ready_to_score(records: list[Record], split: str, look_alikes: bool) -> list[Record]:
    """A split that the dataset gives, with queries, and with cameras only if matches cross them."""
    if not any(record.is_query for record in records):
        records = _with_usable_cameras(records)
        if look_alikes and records[0].camera is None:
            records = _without_repeats(records, repeated_images(record.path for record in records), split)
        records = _with_queries(records)
    if records[0].camera is not None and not _has_match(records):
        log.info("No %s query has a match from another camera, so the cameras are ignored.", split)
        records = [replace(record, camera=None) for record in records]
    if records[0].camera is None:  # otherwise the protocol ignores a query's near-copies, by their camera
        queries, gallery = [r for r in records if r.is_query], [r for r in records if not r.is_query]
        records = queries + without_copies(gallery, queries, look_alikes=look_alikes)
    if not _has_match(records):
        raise InputError(
            f"The {split} split cannot be scored. It needs a query, and a different image of the same person "
            "in its gallery."
        )
    return records


def _has_match(records: list[Record]) -> bool:
    gallery = by_identity([record for record in records if not record.is_query])
    return any(
        query.camera is None or match.camera != query.camera
        for query in records
        if query.is_query
        for match in gallery.get(query.identity, [])
    )


def _hold_out(
    records: list[Record], fraction: float, split: str, look_alikes: bool, trained_on: set[Path]
) -> tuple[list[Record], list[Record]]:
    groups = look_alike_groups(record.path for record in records) if look_alikes else []
    repeated = repeated_images(path for group in groups for path in group)
    distinct = [record for record in records if record.path not in repeated]

    lots = {identity: random.Random(f"{split} {identity}").random() for identity in by_identity(records)}
    for identity in {record.identity for record in records if record.path in trained_on}:
        lots[identity] += 1  # behind everybody new
    for people in _linked_people(records, groups):
        lots |= dict.fromkeys(people, max(lots[identity] for identity in people))

    # Linked people share a lot, and count as one.
    findable = sorted({lots[identity] for identity, own in by_identity(distinct).items() if _queries(own)})
    if len(findable) < FEWEST_HELD_OUT:
        raise InputError(
            f"Too few people have several different images to fill the {split} split. "
            f"Add some, or set data.{split}_fraction=0."
        )
    held = {identity for identity, lot in lots.items() if lot <= max(fraction, findable[FEWEST_HELD_OUT - 1])}
    scored = _without_repeats([record for record in records if record.identity in held], repeated, split)
    return [record for record in records if record.identity not in held], _with_queries(scored)


def _without_repeats(records: list[Record], repeated: set[Path], split: str) -> list[Record]:
    kept = [record for record in records if record.path not in repeated]
    if len(kept) < len(records):
        log.info("Leaving out %d %s images that look like others.", len(records) - len(kept), split)
    return kept


def _linked_people(records: list[Record], groups: list[list[Path]]) -> list[set[int]]:
    """The sets of identities that these groups of images join, directly or through others."""
    if not groups:
        return []
    from scipy.cluster.hierarchy import DisjointSet

    identity_of = {record.path: record.identity for record in records}
    people = DisjointSet(identity_of[path] for group in groups for path in group)
    for first, *others in groups:
        for other in others:
            people.merge(identity_of[first], identity_of[other])
    return people.subsets()


def _with_queries(records: list[Record]) -> list[Record]:
    queries = {query for images in by_identity(records).values() for query in _queries(images)}
    return [replace(record, is_query=record in queries) for record in records]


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
