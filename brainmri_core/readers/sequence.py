"""Which sequence a series is, and whether it is one that the models can type."""

import re
from functools import lru_cache

_CONTRAST = r"t1[ _-]?(c|ce|gd)(?![a-z])|post|gad|(?<![a-z])(gd|ce|km|contrast)(?![a-z])|\+ ?c|c ?\+"
_NO_CONTRAST = r"(?<![a-z])pre|w/?o(?![a-z])|without|non?[ _-]?con|nativ"
_LOCALISER = r"locali[sz]er|scout|survey|(?<![a-z])loc(?![a-z])"
_DIFFUSION = r"diffusion|(?<![a-z])(dwi|dti|e?adc|diff|tracew?)(?![a-z])"
_MAP = r"perfusion|field_?map|(?<![a-z])(r?cbv|r?cbf|mtt|ttp|fmri|bold)(?![a-z])"
_MAP_TYPES = {"FIELD_MAP", "PERFUSION", "P", "PHASE", "T1_MAP", "T2_MAP", "T1 MAP", "T2 MAP", "MOSAIC", "FMRI", "MIP"}


@lru_cache(maxsize=64)  # asked again for every file of a series
def sequence_of(
    description: str,
    contrast_given: bool = False,
    echo_ms: float = 0,
    repetition_ms: float = 0,
    inversion_ms: float = 0,
) -> str:
    """t1c, t1, t2 or flair, from the description and else the timings; empty where neither tells."""
    text = description.lower()
    if re.search(r"(?<![a-z]{2})t1|mp-?rage|spgr|bravo", text):
        weighting = "t1"
    elif re.search(r"flair|dark.?fluid", text) or (echo_ms > 60 and inversion_ms > 1500):
        weighting = "flair"
    elif "t2" in text or (echo_ms > 60 and repetition_ms > 1500):
        weighting = "t2"
    else:
        weighting = "t1" if 0 < echo_ms < 25 and (0 < repetition_ms < 900 or 0 < inversion_ms < 1300) else ""
    enhanced = (contrast_given or re.search(_CONTRAST, text)) and not re.search(_NO_CONTRAST, text)
    return "t1c" if weighting == "t1" and enhanced else weighting


@lru_cache(maxsize=64)
def why_not_typed(description: str, modality: str, image_type: tuple[str, ...], b_value: float) -> str:
    text = description.lower()
    if modality not in ("MR", "OT", "SC", ""):
        return f"This is not a brain MRI: its modality is {modality}."
    if "LOCALIZER" in image_type or re.search(_LOCALISER, text):
        return "Localisers are shown, not typed."
    if b_value > 0 or {"DIFFUSION", "ADC"} & set(image_type) or re.search(_DIFFUSION, text):
        return "Diffusion series are shown, not typed."
    if _MAP_TYPES & set(image_type) or re.search(_MAP, text):
        return "Derived maps and functional series are shown, not typed."
    return ""
