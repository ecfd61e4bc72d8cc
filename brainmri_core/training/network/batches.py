"""The endless stream of synthesised batches that the network trains on."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ...arrays import Array, Mask, blur, resize
from ...labels import NO_TUMOUR
from ...segment.anatomy import brain_mask
from ...segment.framing import CLOSE_UP_SIDE_PX, INPUT_SIDE_PX, cut_out, head_frame, network_input
from ...segment.morphology import closing, dilate, fill_holes, large_regions, opening
from . import augment, contrast, impostors, transplant
from .sample import Sample, centre_of
from .synthesis import synthesise

IGNORED = -1
CROP_SIDE_PX = 128
_FAINT = 0.15  # a lesion contrast that can hardly be seen


class Batch(NamedTuple):
    images: Array  # (n, 2, 192, 192)
    lesions: Array  # (n, 1, 96, 96), 0 to 1
    outlined: Array  # whether `lesions` is known
    classes: Array  # index, or IGNORED
    brain_mri: Array  # 1, 0 or IGNORED

    def cropped(self, random: Generator) -> "Batch":
        """A part of each slice, with its lesion in it. A step on these takes about half the time."""
        side, whole = CROP_SIDE_PX // 2, self.lesions.shape[-1]
        images, lesions = [], []
        for image, lesion in zip(self.images, self.lesions, strict=True):
            centre = centre_of(lesion[0] > 0) if lesion.any() else (whole / 2, whole / 2)
            corner = np.add(centre, random.uniform(-16, 16, 2)) - side / 2
            top, left = corner.clip(0, whole - side).astype(int)
            images.append(image[:, 2 * top : 2 * (top + side), 2 * left : 2 * (left + side)])
            lesions.append(lesion[:, top : top + side, left : left + side])
        # A lesion without an outline may have been cut off, and so may the brain.
        classes = np.where(self.outlined, self.classes, IGNORED)
        return Batch(np.stack(images), np.stack(lesions), self.outlined, classes, np.full_like(classes, IGNORED))


def stored_sample(image: Array, lesion: Mask | None, label: str, sequence: str, aspect: float = 1.0) -> Sample:
    frame = head_frame(image, aspect)
    square = cut_out(image, frame, CLOSE_UP_SIDE_PX)
    outline = np.zeros(square.shape, bool) if lesion is None else frame.cut(lesion, CLOSE_UP_SIDE_PX) > 0.5
    # Synthesis needs the brain's own edge, which lies a little inside or outside the hull.
    tissue = opening((blur(square, 1) > 0.6) & dilate(brain_mask(square), 3), 7)
    brain = fill_holes(closing(large_regions(tissue, 0.2) | outline, 14))
    outlined = bool(outline.any()) or label == NO_TUMOUR
    return Sample(np.minimum(square, 20).astype(np.float16), outline, brain, label, sequence, outlined)


def healthy_head_samples(volume: Array) -> Iterator[Sample]:
    """Slices in three planes of a healthy T1 head, axial and with cubic voxels."""
    for planes in (volume, volume[::-1].transpose(1, 0, 2), volume[::-1].transpose(2, 0, 1)):
        for image in planes[:: max(1, len(planes) // 90)]:
            if (image > 0.15 * volume.max()).mean() > 0.02:
                yield stored_sample(image, None, NO_TUMOUR, "t1")


class BatchMaker:
    def __init__(
        self, samples: Sequence[Sample], sources: Sequence[str], healthy_heads: Sequence[Sample], classes: Sequence[str]
    ) -> None:
        self._samples, self._classes = samples, list(classes)
        # False alarms come mostly from the muscle and fat of slices that miss the brain.
        self._healthy_heads = [*healthy_heads, *[s for s in healthy_heads if not transplant.shows_brain(s)] * 2]
        groups = [(source, sample.label) for source, sample in zip(sources, samples, strict=True)]
        in_group, in_class = Counter(groups), Counter(sample.label for sample in samples)
        # Small sources and rare classes are drawn more often, but not as often as large ones.
        weights = np.array([in_group[group] ** -0.35 * in_class[group[1]] ** -0.3 for group in groups])
        # A FLAIR outline often cannot be seen on the same slice's T1.
        flair_sources = {source for source, s in zip(sources, samples, strict=True) if s.sequence == "flair"}
        borrowed = np.array(
            [g[0] in flair_sources and s.sequence != "flair" for g, s in zip(groups, samples, strict=True)]
        )
        faint = [s.lesion.any() and contrast.lesion_contrast(s) < _FAINT for s in samples]
        weights[borrowed & faint] *= 0.3
        # Most slices that are clear of a tumour are neck and vertex.
        weights[[s.label == NO_TUMOUR and transplant.shows_brain(s) for s in samples]] *= 1.8
        self._cumulative = np.cumsum(weights) / weights.sum()
        self._enhancing = [
            not is_borrowed
            and s.sequence == "t1c"
            and s.lesion.any()
            and s.label in ("glioma", "meningioma", "pituitary")
            for s, is_borrowed in zip(samples, borrowed, strict=True)
        ]
        enhancing = [s for s, is_enhancing in zip(samples, self._enhancing, strict=True) if is_enhancing]
        self._donors: dict[tuple[str, str], list[Sample]] = {}
        for sample in (*enhancing, *(s for s in samples if s.sequence == "flair")):
            if sample.lesion.mean() > (0.015 if sample.sequence == "flair" else 0.003):
                self._donors.setdefault((sample.label, sample.sequence), []).append(sample)
        healed = map(transplant.paint_out, enhancing if NO_TUMOUR in classes else [])
        self._painted_out = [sample for sample in healed if sample is not None]

    def batch(self, size: int, random: Generator) -> Batch:
        return Batch(*(np.stack(column) for column in zip(*(self._example(random) for _ in range(size)), strict=True)))

    def _example(self, random: Generator) -> tuple[Array, Array, bool, int, int]:
        sample, enhancing = self._draw(random)
        brain_mri = IGNORED if impostors.looks_like_ct(sample) or sample.brain.mean() < 0.08 else 1
        close_up = sample.outlined and random.random() < 0.15
        sample = augment.reposition(sample, random, close_up)
        if not close_up and random.random() < 0.06:
            image, could_have_tumour = impostors.impostor(sample, random)
            image = network_input(augment.reacquire(image, random))
            return image, np.zeros((1, 96, 96), np.float32), not could_have_tumour, IGNORED, 0
        sample = synthesise(sample, enhancing, self._donors, random)
        if not close_up and sample.outlined and sample.brain.mean() > 0.08 and random.random() < 0.13:
            sample = augment.strip_skull(sample, random)
        image = augment.reacquire(sample.image, random)
        lesion = resize(sample.lesion.astype(np.float32), (INPUT_SIDE_PX // 2,) * 2)
        lost = sample.outlined and sample.label != NO_TUMOUR and not sample.lesion.any()
        label = IGNORED if lost else self._classes.index(sample.label)
        return network_input(image), lesion[None], sample.outlined, label, IGNORED if close_up else brain_mri

    def _draw(self, random: Generator) -> tuple[Sample, bool]:
        """A stored slice, and whether it has a lesion outlined on contrast T1."""
        chance = random.random()
        extra = self._healthy_heads if chance < 0.11 else self._painted_out if chance < 0.17 else []
        if extra:
            sample = extra[int(random.integers(len(extra)))]
            # Templates are flatter than a modern scan of one person.
            steeper = sample.image ** random.uniform(1, 2.2) if extra is self._healthy_heads else sample.image
            return replace(sample, image=np.minimum(steeper, 6)), False
        index = int(np.searchsorted(self._cumulative, random.random()))
        return self._samples[index], bool(self._enhancing[index])
