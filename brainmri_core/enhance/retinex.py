"""Tuned single-scale retinex."""

import cv2
import numpy as np

from ..arrays import Array, Mask, percentiles, resize

_SURROUND_SIDE_PX = 32  # the surround is as wide as the slice, so this many samples describe it
_TONE_STEPS = 512  # of the tone curve's table, for each unit of reflectance


def reflectance(image: Array, tissue: Mask | None = None) -> Array:
    """exp(log M − log(g * M)), with g = exp(−(W² + V²) / L²), over its median in `tissue`.

    L is the slice's longest side, and g is normalised over the part of it that lies on the slice.
    """
    values = image.astype(np.float32)
    coarse = resize(values, (_SURROUND_SIDE_PX,) * 2)

    def weights(length: int) -> Array:
        positions = (np.arange(_SURROUND_SIDE_PX, dtype=np.float32) + 0.5) * (length / _SURROUND_SIDE_PX)
        gaussian = np.exp(-(((positions[:, None] - positions) / max(image.shape)) ** 2))
        return np.asarray(gaussian / gaussian.sum(axis=1, keepdims=True))

    surround = weights(image.shape[0]) @ coarse @ weights(image.shape[1]).T
    ratio = values / resize(surround + np.float32(1e-6), image.shape)
    typical = ratio[::2, ::2][
        tissue[::2, ::2] if tissue is not None and tissue[::2, ::2].any() else image[::2, ::2] > 0
    ]
    return np.asarray(ratio / np.float32((typical.size and percentiles(typical, 50)[0]) or 1))


def tone(reflectance_: Array, xi: float) -> Array:
    """Grey levels 255·v / (v + 4), with v = ξ·r^(2.5ξ): ξ sets how bright tissue is, and the slope there."""
    gain = xi * (np.arange(_TONE_STEPS * 16) / _TONE_STEPS) ** (2.5 * xi)
    curve = np.rint(255 * gain / (gain + 4)).astype(np.uint8)
    return curve.take(cv2.multiply(reflectance_, _TONE_STEPS, dtype=cv2.CV_16U), mode="clip")  # type: ignore[call-overload,no-any-return]


def retinex(image: Array, xi: float, tissue: Mask | None = None) -> Array:
    return tone(reflectance(image, tissue), xi)
