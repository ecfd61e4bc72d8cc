"""The learned outline and type. The retinex chain stays beside it, for comparison."""

from . import retinex_nlbp
from .declaration import Method, Parameter

METHOD = Method(
    "network",
    "A trained network that outlines the tumour and types it",
    (
        *retinex_nlbp.CHAIN_PARAMETERS,
        Parameter(
            "cutoff",
            "Outline at",
            0.5,
            "The learned outline holds the pixels more probable than this.",
            0.05,
            0.95,
            0.05,
        ),
    ),
    (),
    retinex_nlbp.METHOD.stages,
    histogram=retinex_nlbp.METHOD.histogram,
)
