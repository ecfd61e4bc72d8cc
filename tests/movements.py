"""Scans moved, sliced anew and warped by known amounts, for the tests and benchmarks of follow-up."""

from dataclasses import replace

import numpy as np
from pydicom.uid import generate_uid
from scipy import ndimage
from scipy.spatial.transform import Rotation
from support import write_dicom

from brainmri_core.review.findings import Findings
from brainmri_core.review.outline import DRAWN, Outline
from brainmri_core.scan.sample import synthetic_study
from brainmri_core.scan.segments import NON_ENHANCING
from brainmri_core.scan.series import Series


def tissue_points(series):
    """(3, n) RAS+ mm, from all over the head."""
    sparse = series.pixels[::2, ::5, ::5]
    voxels = np.argwhere(sparse > sparse.mean()) * (2, 5, 5)
    return series.affine[:3, :3] @ voxels.T + series.affine[:3, 3:]


def random_movement(series, random, degrees=20, mm=40):
    """A 4x4 that turns by exactly this angle about the head's centre, and shifts by exactly this far."""
    axis, direction = (vector / np.linalg.norm(vector) for vector in random.normal(size=(2, 3)))
    centre = tissue_points(series).mean(axis=1)
    movement = np.eye(4)
    movement[:3, :3] = Rotation.from_rotvec(axis * degrees, degrees=True).as_matrix()
    movement[:3, 3] = centre - movement[:3, :3] @ centre + direction * mm
    return movement


def mean_error_mm(found, true, moving):
    difference = found - true
    return float(np.linalg.norm(difference[:3, :3] @ tissue_points(moving) + difference[:3, 3:], axis=0).mean())


def sliced_anew(series, movement, slice_mm, pixel_mm=1.0, slices=None, noise=0.01, random=None):
    """The moved head as a scanner would take it again: axial slices, each the mean over its thickness, with noise."""
    moved_affine = movement @ series.affine
    points = tissue_points(replace(series, affine=moved_affine))
    low, high = points.min(axis=1), points.max(axis=1)
    width, height, depth = high - low + 16
    shape = (slices or int(depth / slice_mm), int(height / pixel_mm), int(width / pixel_mm))
    affine = np.eye(4)
    affine[:3, :3] = [[0, 0, -pixel_mm], [0, -pixel_mm, 0], [slice_mm, 0, 0]]
    affine[:3, 3] = (low + high) / 2 - affine[:3, :3] @ (np.array(shape) - 1) / 2

    layers = min(3, int(np.ceil(slice_mm / 1.5)))
    pixels = np.zeros(shape, np.float32)
    for offset in (np.arange(layers) + 0.5) / layers - 0.5:
        to_old = np.linalg.inv(moved_affine) @ affine
        to_old[:3, 3] += offset * to_old[:3, 0]
        pixels += ndimage.affine_transform(series.pixels, to_old, None, shape, np.float32, order=1) / layers
    grain = (random or np.random.default_rng(0)).standard_normal(shape, np.float32) * noise * pixels.max()
    return Series(np.abs(pixels + grain * (pixels > 0)), affine, series.info)


def slab(series, first, last):
    affine = series.affine.copy()
    affine[:3, 3] += first * affine[:3, 0]
    return Series(series.pixels[first:last], affine, series.info)


def with_lesion_scaled(series, mask, scale):
    """The lesion's surroundings magnified by `scale` and the rest of the head pushed aside; also its new mask."""
    spacing = np.linalg.norm(series.affine[:3, :3], axis=0)
    voxels = np.argwhere(mask)
    centre = voxels.mean(axis=0)
    radius = np.percentile(np.linalg.norm((voxels - centre) * spacing, axis=1), 90)
    reach = max(scale, 1) * radius + 30
    low = np.maximum(centre - reach / spacing, 0).astype(int)
    high = np.minimum(centre + reach / spacing + 1, mask.shape).astype(int)
    box = tuple(slice(start, stop) for start, stop in zip(low, high, strict=True))
    offsets = (np.mgrid[box] - centre[:, None, None, None]).astype(np.float32)
    new_radii = np.maximum(np.linalg.norm(offsets * spacing[:, None, None, None], axis=0), 1e-6)
    old_radii = np.interp(new_radii, [0, scale * radius, reach, 1000], [0, radius, reach, 1000])
    sources = centre[:, None, None, None] + offsets * old_radii / new_radii
    pixels, new_mask = series.pixels.astype(np.float32), mask.copy()
    pixels[box] = ndimage.map_coordinates(series.pixels, sources, np.float32, order=1)
    new_mask[box] = ndimage.map_coordinates(mask.view(np.uint8), sources, np.float32, order=1) > 0.5
    return Series(pixels, series.affine, series.info), new_mask


def with_lesion_spread(series, mask, reach_mm):
    """Growth by infiltration: nothing is pushed aside, and tissue to one side takes the look of the lesion's edge."""
    spacing = np.linalg.norm(series.affine[:3, :3], axis=0)
    inner = ndimage.distance_transform_edt(mask, spacing) > 1.5
    distances, nearest = ndimage.distance_transform_edt(~inner, spacing, return_indices=True)
    rows_mm = (np.arange(mask.shape[1]) - np.argwhere(mask)[:, 1].mean()) * spacing[1]
    side = np.clip(rows_mm / 10 + 0.6, 0, 1)[None, :, None]
    new_mask = mask | (distances < 1.5 + reach_mm * side) & (side > 0) & (series.pixels > 0)
    weights = ndimage.gaussian_filter((new_mask & ~inner).astype(np.float32), 1 / spacing) * (side > 0)
    pixels = series.pixels.astype(np.float32)
    edge = ndimage.gaussian_filter(pixels, 1 / spacing)[tuple(nearest)]
    return Series(pixels + (edge - pixels) * weights, series.affine, series.info), new_mask


def ball(series, centre, radius_mm):
    """A mask around a (slice, row, column)."""
    spacing = np.linalg.norm(series.affine[:3, :3], axis=0)
    axes = np.ogrid[tuple(slice(size) for size in series.pixels.shape)]
    squares = [((axis - middle) * step) ** 2 for axis, middle, step in zip(axes, centre, spacing, strict=True)]
    return sum(squares) <= radius_mm**2


def outlined(series, mask, result, by_reader=True):
    """Findings with exactly this outline. `result` only supplies the model's answer, and may be of another scan."""
    outline = Outline.from_model({NON_ENHANCING: mask})
    return Findings(series, result, known_outline=replace(outline, authors=(DRAWN,)) if by_reader else outline)


def write_visit(folder, date, prior=False, patient="P-20417", sequence=0, brighter=0):
    """One series of the synthetic patient as DICOM."""
    series = synthetic_study(prior=prior).series[sequence]
    tags = {"PatientID": patient, "PatientName": f"Made^Up {patient}", "StudyDate": date}
    uids = {
        name: generate_uid(entropy_srcs=[name, date, patient]) for name in ("StudyInstanceUID", "FrameOfReferenceUID")
    }
    write_dicom(
        folder,
        series.pixels[4:20] + brighter,
        spacing=(0.9, 0.9),
        step=(0, 0, 3),
        SeriesDescription=series.info.name,
        **tags,
        **uids,
    )
    return folder
