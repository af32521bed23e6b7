"""ImageJ's Cell Counter plugin: an XML file of markers per image."""

from pathlib import Path

from defusedxml.ElementTree import parse

from crowdkit.datasets.faults import parsing
from crowdkit.datasets.labels.shapes import ImageLabels, label_name
from crowdkit.errors import InputError

SUFFIXES = (".xml",)


def recognises(content: bytes) -> bool:
    return b"<CellCounter_Marker_File" in content


def read(path: Path) -> list[ImageLabels]:
    with parsing(path, "Cell Counter XML"):
        root = parse(path).getroot()
        title = root.findtext("Image_Properties/Image_Filename", "").strip().removeprefix("Counter Window - ")
        labels = ImageLabels(path, title, finished=True, may_ignore_exif=True)
        labels.other_name = path.stem.removeprefix("CellCounter_")
        if len({float(z.text) for z in root.iter("MarkerZ")}) > 1:
            raise InputError(f"{path} has markers on several slices of a stack. Mark one image per slice.")
        for kind in root.iter("Marker_Type"):
            label = label_name(kind.findtext("Name")) or label_name(kind.findtext("Type"))
            for marker in kind.findall("Marker"):
                position = {axis.tag: axis.text for axis in marker}
                labels.add_point(label, position["MarkerX"], position["MarkerY"])
    return [labels]
