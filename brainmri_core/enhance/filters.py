"""The noise and contrast filters of the published methods. Each takes and gives a 2-D image."""

import cv2
import numpy as np

from ..arrays import Array, Mask


def gamma_map(image: Array, looks: float) -> Array:
    """The 3×3 Gamma MAP filter (Lopes et al., 1990): the mean where flat, the pixel itself at edges."""
    pixel = image.astype(np.float64)
    mean = cv2.blur(pixel, (3, 3))
    variation = np.maximum(cv2.blur(pixel * pixel, (3, 3)) - mean * mean, 0) / np.maximum(mean * mean, 1e-12)
    noise = 1 / looks
    filtered = np.where(variation <= noise, mean, pixel)
    between = (variation > noise) & (variation < 2 * noise)
    a = (1 + noise) / (variation[between] - noise)
    bm = (a - looks - 1) * mean[between]
    filtered[between] = (bm + np.sqrt(bm * bm + 4 * a * looks * mean[between] * pixel[between])) / (2 * a)
    return filtered.astype(np.float32)


def psnr_db(clean: Array, changed: Array) -> float:
    return float(cv2.PSNR(clean.astype(np.float32), changed.astype(np.float32), 255))


def equalise(levels: Array, within: Mask) -> Array:
    """Histogram equalisation by the pixels `within`, so that the air does not use up the grey levels."""
    cumulative = np.bincount(levels[within], minlength=256).cumsum()
    return cv2.LUT(levels, np.rint(255 * cumulative / max(int(cumulative[-1]), 1)).astype(np.uint8))


def kernel_sobel_low_pass(levels: Array, edge_weight: float) -> Array:
    """Sharpen, add the Sobel magnitude, then smooth."""
    values = levels.astype(np.float32)
    sharpened = cv2.filter2D(values, -1, np.array([[0, -1, 0], [-1, 5, -1], [0, -1, 0]], np.float32))
    edges = cv2.magnitude(cv2.Sobel(values, -1, 1, 0), cv2.Sobel(values, -1, 0, 1)) / 8
    return np.asarray(np.rint(cv2.blur(sharpened + edge_weight * edges, (3, 3))).clip(0, 255), np.uint8)


def gabor(levels: Array, wavelength_px: float) -> Array:
    """The slice's local mean plus its mean response to even Gabor filters in four directions."""
    sigma = wavelength_px / 4
    size = (2 * int(3 * sigma) + 1,) * 2
    envelope = cv2.getGaborKernel(size, sigma, 0, 1e9, 1, 0)
    envelope = envelope / envelope.sum()
    waves = [cv2.getGaborKernel(size, sigma, turn * np.pi / 4, wavelength_px, 1, 0) for turn in range(4)]
    bank = np.mean(waves, axis=0) * envelope.max()
    return cv2.filter2D(levels, -1, envelope + bank - envelope * bank.sum())


def clahe(levels: Array, clip_limit: float) -> Array:
    return cv2.createCLAHE(clip_limit, (8, 8)).apply(levels)


def nonlinear_diffusion(image: Array, time: float, contrast: float) -> Array:
    """Perona-Malik diffusion with KAZE's conductivity 1 / (1 + |∇L|² / contrast²)."""
    evolved = image.astype(np.float32)
    steps = int(np.ceil(time / 0.24))  # an explicit step is stable up to 0.25
    for step in range(steps):
        if step % 4 == 0:
            smooth = cv2.GaussianBlur(evolved, (5, 5), 1)
            across, down = (cv2.Scharr(smooth, -1, *order, scale=1 / 32 / contrast) for order in ((1, 0), (0, 1)))
            conductivity = np.float32(time / steps / 2) / (1 + across * across + down * down)
            vertical, horizontal = conductivity[1:] + conductivity[:-1], conductivity[:, 1:] + conductivity[:, :-1]
        flow_down = vertical * (evolved[1:] - evolved[:-1])
        flow_across = horizontal * (evolved[:, 1:] - evolved[:, :-1])
        evolved[:-1] += flow_down
        evolved[1:] -= flow_down
        evolved[:, :-1] += flow_across
        evolved[:, 1:] -= flow_across
    return evolved
