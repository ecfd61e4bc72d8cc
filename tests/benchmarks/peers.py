"""The same work, done the way that one would with other libraries."""

import mahotas
import numpy as np
import pydicom
import SimpleITK
from scipy import ndimage, signal
from skimage import feature, io, morphology


def open_with_pydicom(folder):
    datasets = sorted(map(pydicom.dcmread, folder.iterdir()), key=lambda dataset: dataset.ImagePositionPatient[2])
    return np.stack([dataset.pixel_array for dataset in datasets])


def open_with_simpleitk(folder):
    return SimpleITK.ReadImage(SimpleITK.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder)))


def kapur_with_simpleitk(levels):
    return SimpleITK.MaximumEntropyThreshold(SimpleITK.GetImageFromArray(levels))


def haralick_with_mahotas(patches):
    return [mahotas.features.haralick(patch, distance=distance) for patch in patches for distance in range(1, 6)]


def nlbp_with_scipy(image):
    angles = 2 * np.pi * np.arange(24) / 24
    ring = np.stack([ndimage.shift(image, (5 * np.sin(a), -5 * np.cos(a)), order=1)[5:-5, 5:-5] for a in angles])
    counts = []
    for run in np.array_split(np.sort(image[5:-5, 5:-5], axis=None), 3):
        bits = ring >= run.mean()
        changes = (bits != np.roll(bits, 1, axis=0)).sum(axis=0)
        codes = np.where(changes <= 2, bits.sum(axis=0), 23 + np.minimum(changes // 2, 6))
        counts.append(np.bincount(codes.ravel(), minlength=30))
    return np.concatenate(counts)


def lbp_with_scikit_image(image):
    return feature.local_binary_pattern(image, 24, 5, "uniform")


def retinex_nlbp_with_scipy(path):
    """Without the brain mask, the classifier and the check that the slice is a brain MRI."""
    image = io.imread(path, as_gray=True).astype(float) + 1
    side = len(image)
    gaussian = np.exp(-((np.arange(-side, side + 1) / side) ** 2))
    ratio = image / signal.fftconvolve(image, np.outer(gaussian, gaussian) / gaussian.sum() ** 2, "same")
    gain = 1.5 * (ratio / np.median(ratio[ratio > ratio.mean()])) ** 3.75
    enhanced = np.rint(255 * gain / (gain + 4))
    shares = np.bincount(enhanced.astype(int).ravel(), minlength=256) / image.size

    def entropy(part):
        part = part[part > 0] / part.sum()
        return -(part * np.log(part)).sum()

    threshold = max(range(255), key=lambda level: entropy(shares[: level + 1]) + entropy(shares[level + 1 :]))
    closed = morphology.closing(enhanced > threshold, morphology.disk(2 * side // 256))
    mask = morphology.opening(closed, morphology.disk(3 * side // 256))
    return nlbp_with_scipy(enhanced), nlbp_with_scipy(enhanced * mask)
