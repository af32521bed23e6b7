"""Pictures in rows and columns."""

from PIL import Image


def arrange(lines: list[list[Image.Image]], cell: tuple[int, int], gap: int, colour: str) -> Image.Image:
    """Each picture at the top left of its cell, and shrunk to it if it is larger."""
    width, height = (side + gap for side in cell)
    sheet = Image.new("RGB", (width * max(map(len, lines), default=1), height * max(1, len(lines))), colour)
    for row, line in enumerate(lines):
        for column, picture in enumerate(line):
            picture.thumbnail(cell)
            sheet.paste(picture, (column * width, row * height))
    return sheet
