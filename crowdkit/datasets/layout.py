"""Finding a dataset's folders, and saying what is expected when they are not there."""

from pathlib import Path

from crowdkit.errors import InputError
from crowdkit.io.images import list_images


def find_folder(parent: Path | None, *spellings: str) -> Path | None:
    """The folder in `parent` that has one of these names, in any letter case."""
    if parent is None or not parent.is_dir():
        return None
    folders = {child.name.lower(): child for child in parent.iterdir() if child.is_dir()}
    return next((folders[name.lower()] for name in spellings if name.lower() in folders), None)


def images_in(folder: Path | None) -> list[Path]:
    return list_images(folder) if folder and folder.is_dir() else []


def missing_dataset(name: str, root: Path, *, layout: str, source: str) -> InputError:
    return InputError(
        f"{name} was not found in {root.absolute()}\n"
        f"Expected there: {layout}\n"
        f"Its authors publish it at {source}\n"
        "Set CROWDKIT_DATA to the folder that holds your datasets, or data.root= to this dataset's folder. "
        "For labels of your own, use data=points or data=identities."
    )
