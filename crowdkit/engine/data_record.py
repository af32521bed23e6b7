"""`data.json`: what a run learns from, so that it splits the same way when resumed and notices a change."""

import hashlib
from typing import Any

from crowdkit.core.weights import Weights
from crowdkit.errors import InputError
from crowdkit.fit.data import Data
from crowdkit.runs.folder import RunFolder, read_settings, write_json

FORMAT_VERSION = 1


def write_data_record(folder: RunFolder, data: Data) -> None:
    record = {
        "format_version": FORMAT_VERSION,
        "splits": _fingerprints(data),
        "group_look_alikes": data.group_look_alikes,
        "seen_images": data.seen_images,
    }
    write_json(folder.data, record)


def split_as_before(folder: RunFolder, data: Data) -> None:
    """Before the data is divided. A run without a record is from before look-alikes were grouped."""
    record = read_settings(folder.data) if folder.data.exists() else {}
    data.group_look_alikes = record.get("group_look_alikes", False)
    data.seen_images = record.get("seen_images", {})


def check_unchanged(folder: RunFolder, data: Data, advice: str) -> None:
    if folder.data.exists():
        before, now = read_settings(folder.data)["splits"], _fingerprints(data)
        changes = [
            _describe(split, before[split], now[split]) for split in now if before[split] != now[split]
        ]
    else:  # the weights of such a run still name a user's own images
        images = Weights.open(folder.weights).training.get("images") if folder.weights.exists() else None
        changes = ["there are other images"] if images and images != data.provenance().get("images") else []
    if changes:
        raise InputError(
            f"The data has changed since the run in {folder.path} began: {'; '.join(changes)}. {advice}"
        )


def _fingerprints(data: Data) -> dict[str, dict[str, Any]]:
    """A user's own images count by their content, and a benchmark's by their names. Labels always count."""
    fingerprints = {}
    for split, records in data.splits.named().items():
        digest = hashlib.sha256()
        for record in records:
            image = data.digests.get(record.path, record.path.name)
            digest.update(
                repr((image, record.category, record.identity, record.camera, record.is_query)).encode()
            )
            for labels in (record.points, record.boxes):
                digest.update(b"" if labels is None else labels.round(1).tobytes())
        fingerprints[split] = {"images": len(records), "digest": digest.hexdigest()[:16]}
    return fingerprints


def _describe(split: str, before: dict[str, Any], now: dict[str, Any]) -> str:
    if before["images"] == now["images"]:
        return f"the {split} split has other images or labels"
    return f"the {split} split had {before['images']} images, and now has {now['images']}"
