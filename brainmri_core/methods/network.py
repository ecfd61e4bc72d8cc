"""The learned outline and type. The retinex chain stays beside it, for comparison."""

from ..slices import Slice
from . import retinex_nlbp
from .declaration import Method, Parameter, Settings, Stage


def _stages(slice_: Slice, settings: Settings) -> list[Stage]:
    return [stage._replace(is_outline=False) for stage in retinex_nlbp.METHOD.stages(slice_, settings)]


METHOD = Method(
    "network",
    "A trained network that outlines the tumour and types it",
    (
        *retinex_nlbp.CHAIN_PARAMETERS,
        Parameter("cutoff", "Outline at", 0.5, "The learned outline holds the pixels more probable than this.", 0.05, 0.95, 0.05),
    ),
    (),
    _stages,
    histogram=retinex_nlbp.METHOD.histogram,
)
