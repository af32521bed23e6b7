"""Telling which dataset a folder or a label file is."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from crowdkit.datasets import coco, fsc147, identities, market1501, nwpu, shanghaitech, ucf
from crowdkit.datasets.labels.folder_names import is_generic
from crowdkit.datasets.labels.formats import find_label_files
from crowdkit.datasets.labels.subsets import split_named
from crowdkit.datasets.layout import find_folder
from crowdkit.io.images import find_images, list_images
from crowdkit.io.tables import find_header, read_lines
from crowdkit.structures import Splits

Readers = dict[str, Callable[[], Splits]]


def recognise(root: Path) -> Readers:
    """The reader of each dataset in `root`, by its `data=` options. Empty for the user's own points."""
    if not root.is_dir():
        is_table = root.is_file() and root.suffix.lower() in (".csv", ".tsv")
        names_people = is_table and find_header(read_lines(root), ("image", "identity"))
        return {"identities": partial(identities.read_identities, root)} if names_people else {}
    return _benchmarks(root) or _people(root)


def _benchmarks(root: Path) -> Readers:
    def has_part(part: str) -> bool:
        return find_folder(shanghaitech.part_folder(root, part), "train_data", "test_data") is not None

    markers = {
        "sha": (has_part("A"), partial(shanghaitech.read_shanghaitech, root, "A")),
        "shb": (has_part("B"), partial(shanghaitech.read_shanghaitech, root, "B")),
        "qnrf": (any(root.glob("[Tt]*/img_*_ann.mat")), partial(ucf.read_qnrf, root)),
        "ucf50 data.fold=0": (any(root.glob("[0-9]*_ann.mat")), partial(ucf.read_ucf50, root, 0)),
        "nwpu": (
            (root / "train.txt").is_file() and find_folder(root, "mats", "jsons"),
            partial(nwpu.read_nwpu, root),
        ),
        "fsc147": ((root / fsc147.SPLITS).is_file(), partial(fsc147.read_fsc147, root)),
        "coco data.fold=0": (
            any(root.glob("annotations/instances_*2017.json")),
            partial(coco.read_coco, root, 0),
        ),
        "market1501": (any(root.glob("bounding_box_*")), partial(market1501.read_market1501, root)),
    }
    return {name: reader for name, (present, reader) in markers.items() if present}


def _people(root: Path) -> Readers:
    """Folders of images, with no label files anywhere, are a folder per person."""
    if list_images(root):
        return {}
    images = find_images(root)
    stems = {image.stem for image in images}
    if any(path.suffix != ".txt" or path.stem in stems for path in find_label_files(root)):
        return {}
    people = {_person(image.relative_to(root)) for image in images} - {""}
    return {"identities": partial(identities.read_identities, root)} if len(people) > 1 else {}


def _person(image: Path) -> str:
    """The first folder that does not name a split, unless it is called something like `images`."""
    folders = (name for name in image.parent.parts if not split_named(name))
    name = next((name for name in folders if name.lower() not in ("query", "gallery")), "")
    return "" if is_generic(name) else name
