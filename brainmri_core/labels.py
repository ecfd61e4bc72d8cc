"""Class names. Users' models may have any others."""

NO_TUMOUR = "no_tumor"

SCOPE_NOTE = "The model chooses among three tumour types. It does not assess metastasis, abscess or stroke."
RESEARCH_NOTE = "For research; not a medical device"

_BUNDLED_NAMES = {NO_TUMOUR: "No tumour", "glioma": "Glioma", "meningioma": "Meningioma", "pituitary": "Pituitary"}


def display_name(label: str | None) -> str:
    return "Not a brain MRI" if label is None else _BUNDLED_NAMES.get(label, label)
