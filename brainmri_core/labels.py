"""Class names. Users' models may have any others."""

import re
from collections.abc import Iterable

NO_TUMOUR = "no_tumor"
BUNDLED_NAMES = {"glioma": "Glioma", "meningioma": "Meningioma", NO_TUMOUR: "No tumour", "pituitary": "Pituitary"}
RESEARCH_NOTE = "For research; not a medical device"


def display_name(label: str | None) -> str:
    return "Not typed" if label is None else BUNDLED_NAMES.get(label, label)


def healthy_class(classes: Iterable[str]) -> str | None:
    """The class that means that there is no lesion, if there is one."""
    return next((name for name in classes if re.fullmatch(r"no[ _-]?tumou?r|healthy|normal", name.lower())), None)


def scope_note(classes: Iterable[str]) -> str:
    if set(classes) == set(BUNDLED_NAMES):
        return "The model chooses among three tumour types. It does not assess metastasis, abscess or stroke."
    return "The model chooses among the classes that it was trained on, and assesses nothing else."
