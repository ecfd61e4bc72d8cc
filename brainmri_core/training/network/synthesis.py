"""Which changes a training slice gets, so that neither scanner nor sequence tells its label."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from numpy.random import Generator

from ...arrays import Array
from ...labels import NO_TUMOUR
from . import contrast, transplant
from .sample import Sample

# The sequences that each can be made to look like; repeats are drawn more often.
_IMITATIONS = {"t1c": ["t1", "t1", "t1", "t2", "t2", "t2", "flair"], "t1": ["t2", "t2", "flair"], "flair": ["t2"]}
# The label and sequence of the lesions that are pasted into a glioma, and into a healthy slice.
_INTO_GLIOMA = [("meningioma", "t1c")] * 3 + [("glioma", "t1c")] * 2
_INTO_HEALTHY = [("meningioma", "t1c")] * 2 + [("glioma", "t1c"), ("glioma", "flair")]

Donors = Mapping[tuple[str, str], Sequence[Sample]]


def _imitated(sample: Sample, chance: float, random: Generator) -> Sample:
    if sample.sequence not in _IMITATIONS or random.random() >= chance:
        return sample
    return contrast.imitate(sample, str(random.choice(_IMITATIONS[sample.sequence])), random)


def _relit(sample: Sample, enhanced: Array, oedema_chance: float, random: Generator) -> Sample:
    sample = contrast.relight_lesion(sample, enhanced, random)
    return contrast.add_oedema(sample, random) if random.random() < oedema_chance else sample


def _with_pasted_lesion(host: Sample, donor: Sample, random: Generator) -> Sample | None:
    if (pasted := transplant.paste_lesion(host, donor, random)) is None:
        return None
    sample = pasted.sample
    if host.sequence in _IMITATIONS:
        sample = _imitated(sample, 0.5 if host.sequence == "flair" else 0.25, random)
    elif host.sequence != "t2":
        sample = replace(sample, sequence=contrast.likely_sequence(host))
    if sample.sequence in ("t1", "t1c"):
        sample = replace(sample, sequence="t1" if random.random() < 0.6 else "t1c")
    if donor.sequence == "flair":
        return contrast.graft_swelling(sample, pasted.donor_image, random)
    sample = _relit(sample, pasted.donor_image, 0.0 if host.lesion.any() else 0.55, random)
    # A glioma's outline on FLAIR and T2 is the whole abnormality.
    whole = sample.label == "glioma" and host.sequence == "flair"
    return replace(sample, lesion=sample.lesion | pasted.swelling) if whole else sample


def synthesise(sample: Sample, enhancing: bool, donors: Donors, random: Generator) -> Sample:
    """`enhancing` says that the sample's lesion is outlined on contrast T1."""
    # Without these hosts, every real swelling that does not enhance would be a glioma.
    swollen = sample.label == "glioma" and sample.lesion.any() and not enhancing
    kinds = _INTO_GLIOMA if swollen else _INTO_HEALTHY if sample.label == NO_TUMOUR else []
    groups = [donors[kind] for kind in kinds if kind in donors]
    if groups and random.random() < (0.4 if swollen else 0.45):
        group = groups[random.integers(len(groups))]
        if pasted := _with_pasted_lesion(sample, group[int(random.integers(len(group)))], random):
            return pasted
    changed = _imitated(sample, 0.5 if sample.label == "meningioma" else 0.27, random)
    if enhancing and sample.lesion.any() and (changed is not sample or random.random() < 0.2):
        swells = sample.label != "pituitary" and changed.sequence in ("t2", "flair")
        return _relit(changed, sample.image, 0.35 if swells else 0.0, random)
    return changed
