"""How well change is measured, from the model's own outlines, for docs/follow-up.md. It needs ../shared/data.

Each scan is compared with itself moved and sliced anew, and after its lesion was warped or made to spread by a known
amount. The model was trained on none of these scans. An argument gives another seed for the movements.
"""

import sys
from collections import defaultdict
from itertools import cycle
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from movements import random_movement, sliced_anew, with_lesion_scaled, with_lesion_spread
from support import SHARED

import brainmri_core as bm

PIXEL_MM = 1.1
SLICES_MM = (3, 5, 1.2, 4)  # taken in turn
RATIOS = (0.3, 1.6, 0.55, 2.0, 1.25)  # of the warps' volumes
SPREAD_MM = 4
GLIOMAS = {"BraTS-GLI-00003-000": ("-t1c", "-t2f", "-seg")} | {
    f"brats2013_{number}": ("_t1ce", "_flair", "_seg") for number in (4, 5, 6)
}
# Each scan, and its labels.
SCANS = [
    *((f"{n}/{n}{ending}", f"{n}/{n}{labels}") for n, (*endings, labels) in GLIOMAS.items() for ending in endings),
    *((f"{p.name}/{p.name}_flair", f"{p.name}/{p.name}_mask") for p in sorted((SHARED / "volumes").glob("lgg_*"))),
    *((f"../dicom/upenn_gbm/00001/{name}", None) for name in ("T1post", "FLAIR")),
]


def opened(name):
    path = SHARED / "volumes" / name
    return next(iter(bm.open_series(path if path.is_dir() else f"{path}.nii.gz")))


def analysed(series):
    return bm.Findings(series, bm.analyze(series))


def true_outline(series, name):
    """The mass on contrast T1, and the whole abnormality on FLAIR."""
    labels = bm.load_segments(SHARED / "volumes" / f"{name}.nii.gz", series)
    return labels.with_role("tumour") if series.info.sequence == "t1c" else labels.labels > 0


def ratios(prior, current):
    """The ratio of volumes as the comparison gives it and by the model's two outlines alone, and the category."""
    change = bm.compare(prior, current)
    before, now = (sum(lesion.volume_ml for lesion in findings.lesions) for findings in (prior, current))
    # A scan in which no lesion is found is a failure, not a perfect repeat.
    compared = 1 + change.volume_change if change.lesions and change.volume_change is not None else 0.0
    return compared, now / before if before else 0.0, change.category


def main(seed=2):
    random, slices_mm, warps = np.random.default_rng(seed), cycle(SLICES_MM), cycle(RATIOS)
    outcomes = defaultdict(list)
    print(
        "| scan | second scan | slices, mm | true ratio | compared | outlines alone | category |\n" + "|---" * 7 + "|"
    )
    for name, labels in SCANS:
        series = opened(name)
        prior, seconds = analysed(series), [("unchanged", series, 1.0)] * 3
        if labels:
            mask = true_outline(series, labels)
            changes = {
                "warped": with_lesion_scaled(series, mask, next(warps) ** (1 / 3)),
                "spread": with_lesion_spread(series, mask, SPREAD_MM),
            }
            seconds += [(kind, changed, grown.sum() / mask.sum()) for kind, (changed, grown) in changes.items()]
        for (kind, second, true), slice_mm in zip(seconds, slices_mm, strict=False):
            movement = random_movement(second, random, degrees=10, mm=20)
            compared, alone, category = ratios(
                prior, analysed(sliced_anew(second, movement, slice_mm, PIXEL_MM, random=random))
            )
            outcomes[kind].append((abs(compared / true - 1), abs(alone / true - 1), category == "stable"))
            figures = f"{true:.2f} | {compared:.2f} | {alone:.2f}"
            print(f"| {Path(name).name} | {kind} | {slice_mm} | {figures} | {category} |", flush=True)
    for kind, rows in outcomes.items():
        *errors, stable = np.array(rows).T
        print(f"\n{kind}: {len(rows)} pairs, {stable.sum():.0f} stable")
        for title, own in zip(("compared", "outlines alone"), errors, strict=True):
            print(f"  {title}: median error {np.median(own):.1%}, worst {own.max():.0%}; {sum(own <= 0.1)} within 10%")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
