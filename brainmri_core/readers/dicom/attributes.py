"""The values of raw DICOM elements, read forgivingly: one that makes no sense counts as missing."""

import math
import struct
from functools import lru_cache

from .elements import Elements, Header
from .keywords import BINARY_VRS, FUNCTIONAL_GROUPS, Tag

NUMBER_FORMATS = {b"US": "H", b"SS": "h", b"UL": "L", b"SL": "l", b"FL": "f", b"FD": "d", b"UV": "Q", b"SV": "q"}
_ESCAPE = b"\x1b"
_RESETTING_CHARACTERS = set(b"\r\n\t\f^=")  # each ends a switch of character set


@lru_cache(maxsize=1024)  # most values repeat in every file of a series
def decode_numbers(value: bytes, vr: bytes, byte_order: str) -> tuple[float, ...]:
    if code := NUMBER_FORMATS.get(vr):
        count = len(value) // struct.calcsize(byte_order + code)
        numbers = struct.unpack_from(f"{byte_order}{count}{code}", value)
    else:
        try:
            numbers = tuple(float(part.replace(b",", b".")) for part in value.strip(b"\0 \\").split(b"\\"))
        except ValueError:
            return ()
    return numbers if all(map(math.isfinite, numbers)) else ()


def _decode(value: bytes, character_set: bytes) -> str:
    if value.isascii() and _ESCAPE not in value:
        return value.decode().strip("\0 ")
    return _decode_other_than_ascii(value, character_set.decode("latin-1").strip("\0 ")).strip("\0 ")


@lru_cache(maxsize=1024)
def _decode_texts(value: bytes, character_set: bytes) -> tuple[str, ...]:
    text = _decode(value, character_set)
    return tuple(part.strip("\0 ") for part in text.split("\\")) if text else ()


@lru_cache(maxsize=1024)
def _joined_texts(value: bytes, character_set: bytes) -> str:
    return " ".join(_decode_texts(value, character_set)).strip()


def _decode_other_than_ascii(value: bytes, character_set: str) -> str:
    if character_set in ("", "ISO_IR 6", "ISO_IR 100"):
        try:  # tools that edit headers write UTF-8 without saying so, and Latin-1 is hardly ever valid as that
            return value.decode()
        except UnicodeDecodeError:
            return value.decode("latin-1")
    from pydicom import charset

    known = [name.strip() if name.strip() in charset.python_encoding else "" for name in character_set.split("\\")]
    return charset.decode_bytes(value, charset.convert_encodings(known), _RESETTING_CHARACTERS)


class Attributes:
    """A data set, or an item in one."""

    def __init__(self, elements: Elements, byte_order: str, character_set: bytes = b"") -> None:
        self.elements, self.byte_order = elements, byte_order
        self.character_set = self.raw(Tag.SpecificCharacterSet) or character_set

    @classmethod
    def of(cls, header: Header) -> Attributes:
        return cls(header.elements, header.byte_order)

    def raw(self, tag: int) -> bytes:
        element = self.elements.get(tag)
        return element[1] if element and isinstance(element[1], bytes) else b""

    def texts(self, tag: int) -> tuple[str, ...]:
        value = self.raw(tag)
        return _decode_texts(value, self.character_set) if value else ()

    def text(self, tag: int) -> str:
        element = self.elements.get(tag)
        return _joined_texts(element[1], self.character_set) if element and isinstance(element[1], bytes) else ""

    def free_text(self, tag: int) -> str:
        """Where a backslash is a character, and does not part two values."""
        return _decode(self.raw(tag), self.character_set)

    def numbers(self, tag: int) -> tuple[float, ...]:
        vr, value = self.elements.get(tag, (b"", b""))
        if not value or not isinstance(value, bytes):
            return ()
        return decode_numbers(value, BINARY_VRS.get(tag, vr) if vr in (b"", b"UN") else vr, self.byte_order)

    def vector(self, tag: int, length: int) -> tuple[float, ...]:
        """Empty unless it has just so many numbers, of a size that could be millimetres."""
        numbers = self.numbers(tag)
        return numbers if len(numbers) == length and max(map(abs, numbers)) < 1e9 else ()

    def number(self, tag: int) -> float:
        """The first value, or 0."""
        numbers = self.numbers(tag)
        return numbers[0] if numbers else 0.0

    def items(self, tag: int) -> list[Attributes]:
        return [Attributes(item, self.byte_order, self.character_set) for item in _items(self.elements, tag)]

    def of_frame(self, index: int) -> Attributes:
        """What holds for one frame: its own functional groups over the shared ones, over the data set's values."""
        own = _items(self.elements, Tag.PerFrameFunctionalGroupsSequence)[index : index + 1]
        all_groups = _items(self.elements, Tag.SharedFunctionalGroupsSequence) + own
        if not all_groups:
            return self
        merged = dict(self.elements)
        for groups in all_groups:
            for tag in FUNCTIONAL_GROUPS:
                for item in reversed(_items(groups, tag)):
                    merged |= item
        return Attributes(merged, self.byte_order)


def _items(elements: Elements, tag: int) -> list[Elements]:
    element = elements.get(tag)
    return element[1] if element and isinstance(element[1], list) else []
