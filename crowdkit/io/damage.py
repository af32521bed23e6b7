"""Recognising an image file with a stretch of zeros, as a broken copy or download leaves.

Decoders take the zeros for data, and return a picture that is partly noise.
"""

import io
from typing import BinaryIO

from PIL.PngImagePlugin import PngImageFile

SECTOR_OF_ZEROS = bytes(512)
HARMLESS_ZEROS = 8192  # bytes; a flat area can end a lossless WebP file in a few thousand
# JPEG's markers, and the symbol that ends a block of coefficients.
HUFFMAN_TABLES, START_OF_SCAN, PROGRESSIVE, END_OF_IMAGE = 0xC4, 0xDA, 0xC2, b"\xff\xd9"
END_OF_BLOCK = 0


def check_not_zeroed(file: BinaryIO, image_format: str | None) -> None:
    """Raise ValueError for such a file. The position in it stays as it is."""
    is_zeroed = {
        **dict.fromkeys(["JPEG", "MPO"], _is_zeroed_jpeg),
        **dict.fromkeys(["WEBP", "AVIF", "HEIF"], _ends_in_zeros),
        "PNG": _is_zeroed_png,
    }.get(str(image_format))
    if is_zeroed:
        position = file.tell()
        file.seek(0)
        content = file.read()
        file.seek(position)
        if SECTOR_OF_ZEROS in content and is_zeroed(content):
            raise ValueError("part of the file is zeros. Was it copied or downloaded in full?")


def _ends_in_zeros(content: bytes) -> bool:
    """More than padding or a flat area would explain. These formats have no checksum and no end marker."""
    return len(content) - len(content.rstrip(b"\0")) > max(HARMLESS_ZEROS, len(content) / 20)


def _is_zeroed_png(content: bytes) -> bool:
    try:
        PngImageFile(io.BytesIO(content)).verify()  # decoding skips the pixels' checksums
    except SyntaxError:
        return True
    return False


def _is_zeroed_jpeg(content: bytes) -> bool:
    """Metadata and whatever follows the picture may hold zeros. So may a flat area, in some encodings."""
    position, flat_is_zeros = 2, False
    while (position := content.find(b"\xff", position)) >= 0:
        marker = content[position + 1]
        if marker in (0, 0xFF):  # padding
            position += 1
            continue
        end = position + 2 + int.from_bytes(content[position + 2 : position + 4])
        if marker == START_OF_SCAN:
            picture, is_ended, _ = content[end:].partition(END_OF_IMAGE)
            return SECTOR_OF_ZEROS in picture and not (is_ended and flat_is_zeros)
        if marker == PROGRESSIVE or (
            marker == HUFFMAN_TABLES and _zeros_end_a_block(content[position + 4 : end])
        ):
            flat_is_zeros = True
        position = end
    return False


def _zeros_end_a_block(tables: bytes) -> bool:
    """A Huffman table is its kind, 16 counts and its symbols. The first symbol's code is all zeros."""
    while len(tables) > 17:
        if tables[0] == 0x10 and tables[17] == END_OF_BLOCK:  # the table of the brightness' fine detail
            return True
        tables = tables[17 + sum(tables[1:17]) :]
    return False
