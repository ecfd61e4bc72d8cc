"""A pydicom decoding plugin for lossless and 12-bit JPEG, whose usual plugin is under the GPL."""

from typing import Any

from pydicom import uid
from pydicom.pixels.decoders.base import get_decoder

DECODER_DEPENDENCIES = dict.fromkeys((uid.JPEGExtended12Bit, uid.JPEGLossless, uid.JPEGLosslessSV1), ("imagecodecs",))


def is_available(syntax: str) -> bool:
    return syntax in DECODER_DEPENDENCIES


def decode_frame(encoded: bytes, runner: Any) -> bytes:
    import imagecodecs

    # The colours are left as stored: pydicom converts them by the data set's own description.
    colours = {"colorspace": "RGB", "outcolorspace": "RGB"} if runner.samples_per_pixel == 3 else {}
    pixels = imagecodecs.jpeg8_decode(encoded, **colours)
    runner.set_option("planar_configuration", 0)
    return bytes(pixels.astype(f"<u{runner.bits_allocated // 8}").tobytes())


def register() -> None:
    for syntax in DECODER_DEPENDENCIES:
        get_decoder(syntax).add_plugin("brainmri", (__name__, "decode_frame"))
