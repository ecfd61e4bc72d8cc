"""Imitate the sequences that the training set lacks, with tissue and lesion remapped apart.

The outlined data is contrast T1 and FLAIR. Users also open T2 and plain T1, on which a
meningioma is not bright at all. Levels are multiples of the brain's median.
"""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from ...arrays import Array, blur
from ...segment.morphology import depth, dilate
from .sample import Sample, blend, smooth_noise

# The range of a lesion's mean level, by sequence.
_SOLID_LEVELS = {"t1c": (1.25, 2.4), "t1": (0.6, 0.95), "t2": (1.0, 2.1), "flair": (1.1, 1.6)}
_GLIOMA_LEVELS = {"t1": (0.55, 0.85), "t2": (1.4, 2.4), "flair": (1.3, 1.9)}
_OEDEMA_GAINS = {"t1c": (0.7, 0.88), "t1": (0.68, 0.88), "t2": (1.5, 2.2), "flair": (1.4, 1.9)}
_CYST_LEVELS = {"t1c": (0.3, 0.65), "t1": (0.3, 0.65), "t2": (2.2, 3.3), "flair": (0.5, 1.6)}


def imitate(sample: Sample, sequence: str, random: Generator) -> Sample:
    """Healthy tissue of a T1 or FLAIR slice as it would look on `sequence`."""
    image, uniform = sample.image, random.uniform
    if sample.sequence == "flair":
        fluid = uniform(2.0, 3.2)
        curve = [(0, fluid), (0.35, fluid * 0.92), (uniform(0.72, 0.9), 1.15), (1, 1), (2, uniform(2.1, 2.8))]
    elif sequence == "t2":
        fluid = uniform(2.0, 3.4)
        curve = [(0, fluid), (uniform(0.3, 0.5), fluid * 0.95), (0.8, uniform(1.3, 1.7)), (1, 1)]
        curve += [(1.2, uniform(0.68, 0.85)), (1.6, uniform(0.5, 0.9))]
    elif sequence == "flair":
        curve = [(0, 0.05), (0.4, 0.25), (0.72, uniform(1.1, 1.3)), (1, 1), (1.25, uniform(0.8, 0.95)), (2, 0.8)]
    else:  # plain T1: vessels and dura no longer enhance
        curve = [(0, 0), (1.15, 1.15), (1.4, 1.2), (2.2, uniform(0.8, 1.2))]
    levels, mapped = zip(*curve, strict=True)
    inside = np.interp(blur(image, 0.5), levels, mapped).astype(np.float32)
    weight = blur(dilate(sample.brain, uniform(0, 1.6)), 0.8)
    scalp = image * np.float32(uniform(0.5, 1.4))
    return replace(sample, image=blend(scalp, inside, weight), sequence=sequence)


def relight_lesion(sample: Sample, enhanced: Array, random: Generator) -> Sample:
    """Redraw the lesion for the sample's sequence, from its look on contrast T1 (`enhanced`)."""
    sequence, lesion, uniform = sample.sequence, sample.lesion, random.uniform
    mean, spread = enhanced[lesion].mean() + 1e-3, enhanced[lesion].std() + 1e-3
    texture = np.clip((enhanced - mean) / spread, -2.5, 2.5)
    image = sample.image
    if sample.label != "glioma":
        level = uniform(*_SOLID_LEVELS[sequence])
        if sequence == "t1c":
            redrawn = enhanced * (level / mean) * (1 + uniform(0, 0.14) * smooth_noise(random, len(image), 45))
        else:
            # The outline's own dark edge would otherwise turn into a false capsule.
            texture = texture * np.minimum(depth(lesion) / 3, 1)
            strength = uniform(0.02, 0.1) if sequence == "t1" else uniform(-0.14, 0.1)
            mottle = uniform(0.01, 0.06 if sequence == "t1" else 0.14) * smooth_noise(random, len(image), 64)
            redrawn = level * (1 + strength * texture + mottle)
            if sequence != "flair" and random.random() < 0.6:
                cleft = blur(dilate(lesion, 1.5), 0.7) * np.clip(smooth_noise(random, len(image), 14) + 0.7, 0, 1)
                image = blend(image, 0.5 if sequence == "t1" else uniform(0.5, 2.6), cleft * sample.brain)
    elif sequence == "t1c" and random.random() < 0.45:  # a glioblastoma: a ragged bright ring around necrosis
        inside, side = depth(lesion), len(image)
        wall = (
            uniform(0.2, 0.6)
            * inside.max()
            * (1 + 0.35 * smooth_noise(random, side, 24) + 0.25 * smooth_noise(random, side, 60))
        )
        ring = uniform(1.35, 2.4) * (1 + uniform(0.03, 0.14) * smooth_noise(random, side, 70))
        redrawn = blend(ring, uniform(0.5, 0.95), blur(inside > wall, uniform(0.6, 1.4)))
    elif random.random() < 0.22:  # a cyst, with what is left of the tumour at its wall
        solid = enhanced if sequence == "t1c" else np.full_like(image, uniform(*_GLIOMA_LEVELS[sequence]))
        fluid = lesion & (smooth_noise(random, len(image), 9) < uniform(0.2, 2))
        redrawn = blend(solid, uniform(*_CYST_LEVELS[sequence]), blur(fluid, 0.8))
    elif sequence == "t1c":
        redrawn = 1 + (enhanced - 1) * uniform(0.8, 1.8)
    else:
        strengths = {"t1": uniform(0.05, 0.2), "t2": uniform(-0.22, -0.06), "flair": uniform(-0.1, 0.15)}
        redrawn = uniform(*_GLIOMA_LEVELS[sequence]) * (1 + strengths[sequence] * texture)
    return replace(sample, image=blend(image, np.maximum(redrawn, 0), blur(lesion, uniform(0.5, 1.0))))


def add_oedema(sample: Sample, random: Generator) -> Sample:
    """Fingers of swelling in the brain around the lesion."""
    side, uniform = len(sample.image), random.uniform
    reach = uniform(4, 16) * (1 + 0.55 * smooth_noise(random, side, 7) + 0.35 * smooth_noise(random, side, 26))
    swollen = (depth(~sample.lesion) < reach) & (depth(sample.brain) > 4) & ~sample.lesion
    swollen &= np.abs(sample.image - 1) < 0.35  # not the ventricles
    gain = uniform(*_OEDEMA_GAINS[sample.sequence])
    image = blend(sample.image, gain * (0.6 + 0.4 * sample.image), blur(swollen, uniform(0.7, 1.6)))
    # A glioma's outline on FLAIR and T2 is the whole abnormality.
    counts = sample.label == "glioma" and gain > 1
    return replace(sample, image=image, lesion=sample.lesion | swollen if counts else sample.lesion)
