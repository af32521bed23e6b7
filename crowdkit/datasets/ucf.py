"""UCF-QNRF (Idrees et al., ECCV 2018) and UCF_CC_50 (Idrees et al., CVPR 2013)."""

from pathlib import Path

from crowdkit.datasets.head_labels import labelled_records
from crowdkit.datasets.layout import find_folder, images_in, missing_dataset
from crowdkit.errors import InputError
from crowdkit.structures import Record, Splits

FOLDS = 5


def read_qnrf(root: str | Path) -> Splits:
    root = Path(root)
    if not root.exists():  # the name that the archive unpacks to
        root = find_folder(root.parent, f"{root.name}_ECCV18") or root
    train, test = (_read_folder(find_folder(root, split)) for split in ("Train", "Test"))
    if not train and not test:
        raise missing_dataset(
            "UCF-QNRF",
            root,
            layout="Train/ and Test/, each with img_0001.jpg beside img_0001_ann.mat",
            source="https://www.crcv.ucf.edu/data/ucf-qnrf/",
        )
    return Splits(train=train, test=test, published_sizes={"train": 1201, "test": 334})


def read_ucf50(root: str | Path, fold: int) -> Splits:
    """Fold k tests on every fifth image in numerical order, from image k + 1 on."""
    if fold not in range(FOLDS):
        raise InputError(f"UCF_CC_50 has folds 0 to {FOLDS - 1}, not {fold!r}. Try data.fold=0.")
    records = _read_folder(Path(root))
    if not records:
        raise missing_dataset(
            "UCF_CC_50",
            Path(root),
            layout="1.jpg to 50.jpg, each beside its 1_ann.mat",
            source="https://www.crcv.ucf.edu/data/ucf-cc-50/",
        )
    test = records[fold::FOLDS]
    train = [record for record in records if record not in test]
    return Splits(train=train, test=test, published_sizes={"train": 40, "test": 10})


def _read_folder(folder: Path | None) -> list[Record]:
    return labelled_records(
        images_in(folder), lambda image: image.with_name(f"{image.stem}_ann.mat"), on_stored_pixels=True
    )
