"""A method with its model and settings: everything that reproduces a result. On disk it is a preset."""

import json
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Mask
from ..errors import InputError, SettingError
from ..methods import DEFAULT_METHOD, method_named
from ..methods.answers import SliceAnswer, untyped
from ..methods.declaration import Method, Settings, Stage
from ..methods.slices import Slice
from ..readers.damage import decoding
from ..storage import check_format, json_bytes, replace_atomically
from ..version import __version__
from .model import Model, bundled_model, load_model

PRESET_FORMAT, PRESET_VERSION = "brainmri-preset", 1
_COARSEST_PX = 90  # the coarsest that the network is trained on


@dataclass(frozen=True)
class Recipe:
    model: Model
    settings: Settings

    @classmethod
    def choose(
        cls,
        method: str | None = None,
        classifier: str | None = None,
        model: Model | str | os.PathLike[str] | None = None,
        preset: str | os.PathLike[str] | None = None,
        **parameters: Any,
    ) -> Recipe:
        """Parameters override the preset's, which override those that the model was trained at."""
        stored = None if preset is None else load_preset(preset)
        if model is not None:
            chosen = model if isinstance(model, Model) else load_model(model)
        elif stored and classifier is None:
            chosen = stored.model
        else:
            chosen = bundled_model(method or (stored.method.name if stored else DEFAULT_METHOD), classifier)
        for name in (method, stored and stored.method.name):
            if name and name != chosen.method:
                raise SettingError(f"the method, model and preset disagree: {name} is not {chosen.method}")
        return cls(chosen, stored.settings if stored else chosen.settings).changed(**parameters)

    @property
    def method(self) -> Method:
        return method_named(self.model.method)

    def changed(self, **parameters: Any) -> Recipe:
        return replace(self, settings=self.method.settings({**self.settings, **parameters}))

    @property
    def has_outline(self) -> bool:
        return self.method.has_outline

    @property
    def outline_settings(self) -> dict[str, Any]:
        """Those that shape the outline of its result."""
        return {name: self.settings[name] for name in self.method.outline_parameters}

    @property
    def chain_settings(self) -> dict[str, Any]:
        """Those that shape its stages, and so `tuned_outline`."""
        return {name: self.settings[name] for name in self.method.chain_parameters}

    def gives_same_result(self, other: Recipe) -> bool:
        return (self.model.version, self.outline_settings) == (other.model.version, other.outline_settings)

    @property
    def typed_at_other_settings(self) -> bool:
        """Whether the overlays are drawn at settings that a classifier's type does not follow."""
        return bool(self.method.classifiers) and dict(self.settings) != self.model.settings

    def answer(self, slice_: Slice) -> SliceAnswer:
        """The type of a slice, read by itself."""
        if refusal := why_too_coarse(slice_.pixels.shape):
            return untyped(self.model.classes, refusal)
        return self.method.answer_slice(slice_, self.model)

    def outline(self, slice_: Slice, answer: SliceAnswer | None) -> Mask:
        """The method's mask, in the shape of the slice. A learned one comes with its answer."""
        return self.method.outline_slice(slice_, answer, self.model, self.settings)

    def tuned_outline(self, slice_: Slice) -> Mask:
        """The end of the chain of stages, in the shape of the slice."""
        masks = [stage.mask for stage in self.stages(slice_) if stage.is_outline and stage.mask is not None]
        return slice_.native(masks[-1]) if masks else np.zeros(slice_.pixels.shape, bool)

    def stages(self, slice_: Slice) -> list[Stage]:
        return self.method.stages(slice_, {**self.settings, "vocabularies": self.model.arrays.get("vocabularies")})

    def record(self) -> dict[str, Any]:
        """What exports carry. Saved as it is, it is a preset."""
        return {
            "format": PRESET_FORMAT,
            "version": PRESET_VERSION,
            "method": self.model.method,
            "classifier": self.model.classifier,
            "model_file": self.model.path and self.model.path.name,
            "model_version": self.model.version,
            "brainmri_version": __version__,
            "parameters": dict(self.settings),
        }

    @property
    def model_title(self) -> str:
        name = self.model.title
        return f"{name} (model {self.model.version}, brainmri {__version__})"

    def describe(self, settings: Settings) -> str:
        """In a reader's words, such as "ξ 1.5, threshold automatic, brain only". Switches that are off are left out."""
        words = []
        for name, value in settings.items():
            parameter = self.method.parameter(name)
            label = (
                parameter.label[0].lower() + parameter.label[1:] if parameter.label[1:].islower() else parameter.label
            )
            if value is None:
                words.append(f"{label} automatic")
            elif not parameter.is_switch:
                words.append(f"{label} {value:{'g' if parameter.is_number else ''}} {parameter.unit}".strip())
            elif value:
                words.append(label)
        return ", ".join(words)


def why_too_coarse(shape: tuple[int, ...]) -> str:
    """Empty where a slice of this shape can be typed."""
    too_coarse = max(shape) < _COARSEST_PX or min(shape) < _COARSEST_PX / 3
    return f"The image has too few pixels to be typed: at least {_COARSEST_PX} across are needed." if too_coarse else ""


def preset_of(recipe: Recipe) -> dict[str, Any]:
    return recipe.record() | {"model_file": recipe.model.path and str(recipe.model.path)}


def recipe_of(preset: dict[str, Any], folder: Path) -> Recipe:
    """A model file that is not where the preset says is looked for in `folder`, as when both were shared."""
    if stated := preset.get("model_file"):
        path = folder / stated
        model = load_model(path if path.exists() else folder / stated.replace("\\", "/").rpartition("/")[2])
    else:
        model = bundled_model(preset["method"], preset.get("classifier"))
    return Recipe(model, model.settings).changed(**preset.get("parameters", {}))


def save_preset(recipe: Recipe, path: str | os.PathLike[str]) -> None:
    replace_atomically(Path(path), json_bytes(preset_of(recipe)))


def load_preset(path: str | os.PathLike[str]) -> Recipe:
    path = Path(path)
    with decoding(path, "preset", KeyError, TypeError, AttributeError):
        try:
            preset = json.loads(path.read_bytes())
            check_format(path, preset, PRESET_FORMAT, PRESET_VERSION)
            return recipe_of(preset, path.parent)
        except json.JSONDecodeError as error:
            raise InputError(path, f"line {error.lineno} is not valid JSON: {error.msg}") from None
        except UnicodeDecodeError:
            raise InputError(path, "it is not UTF-8 text") from None
        except SettingError as error:
            raise InputError(path, str(error)) from None
