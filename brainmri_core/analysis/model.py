"""Model files: a ZIP of JSON, plain arrays and perhaps an ONNX graph. Opening one runs no code from it."""

import hashlib
import io
import json
import os
import zipfile
from dataclasses import asdict, dataclass, field
from functools import cache, cached_property, lru_cache
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Array
from ..classify.network import Network
from ..classify.scorers import class_scores
from ..classify.tuning import Tuning
from ..errors import InputError, SettingError
from ..labels import healthy_class
from ..methods import DEFAULT_METHOD, method_named
from ..readers.damage import decoding
from ..storage import check_format, replace_atomically

FORMAT, FORMAT_VERSION, SUFFIX = "brainmri-model", 2, ".model"
_MAX_UNPACKED_BYTES = 2**31
_MALFORMED = (KeyError, TypeError, IndexError, AttributeError)  # what a file with the wrong contents raises


@dataclass(frozen=True, eq=False)
class Model:
    method: str
    classifier: str  # "network" for the network
    classes: list[str]
    settings: dict[str, Any]  # what its features were computed with
    scorer: str = ""
    temperature: float = 1.0
    caution: str = ""  # shown beside every answer
    card: dict[str, Any] = field(default_factory=dict, repr=False)
    arrays: dict[str, Array] = field(default_factory=dict, repr=False)
    graph: bytes = field(default=b"", repr=False)
    click_graph: bytes = field(default=b"", repr=False)
    tuning: Tuning = field(default_factory=Tuning, repr=False)
    path: Path | None = None  # None for a bundled model

    @property
    def title(self) -> str:
        return ", ".join(dict.fromkeys((self.method, self.classifier)))

    @cached_property
    def version(self) -> str:
        """A digest of everything that its answers depend on. Stored reviews name it, so a file's never changes."""
        tuning = [asdict(self.tuning)] if self.tuning != Tuning() else []
        digest = hashlib.sha256(
            self.graph + json.dumps([self.classes, self.settings, self.temperature, *tuning]).encode()
        )
        for name in sorted(set(self.arrays) - {"seen_digests"}):
            digest.update(np.ascontiguousarray(self.arrays[name]).tobytes())
        return digest.hexdigest()[:10]

    @cached_property
    def network(self) -> Network:
        return Network(self.graph, self.click_graph)

    @property
    def brain_checker(self) -> Model:
        """The model whose network says whether an image is a brain MRI: this one, or else the bundled one."""
        return self if self.graph and self.tuning.checks_brain else bundled_model(DEFAULT_METHOD)

    @cached_property
    def healthy(self) -> str | None:
        return healthy_class(self.classes)

    def scores(self, table: Array) -> Array:
        """A classifier's scores: (n, features) -> (n, classes)."""
        return class_scores(self.scorer, self.arrays, table)

    def calibrated(self, scores: Array, sequence: str = "") -> dict[str, float]:
        """Each class's probability, from one row of scores."""
        logits = scores.astype(np.float64) / self.temperature
        probabilities = self.tuning.probabilities(logits, self.classes, self.healthy, sequence)
        return dict(zip(self.classes, probabilities.tolist(), strict=True))

    def save(self, path: str | os.PathLike[str]) -> None:
        header = {"format": FORMAT, "version": FORMAT_VERSION} | {name: getattr(self, name) for name in _HEADER_FIELDS}
        members = {
            "model.json": json.dumps(header | {"tuning": asdict(self.tuning)}, ensure_ascii=False).encode(),
            "network.onnx": self.graph,
            "clicks.onnx": self.click_graph,
        }
        for name, array in self.arrays.items():
            exact_in_half = (
                array.dtype == np.float32 and np.abs(array).max() < 6e4 and (array.astype(np.float16) == array).all()
            )
            np.save(stored := io.BytesIO(), array.astype(np.float16) if exact_in_half else array, allow_pickle=False)
            members[f"{name}.npy"] = stored.getvalue()
        with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
            for name, member in members.items():
                # Weights hardly compress, and unpacking them would delay the first answer.
                compression = zipfile.ZIP_STORED if name.endswith(".onnx") else zipfile.ZIP_DEFLATED
                if member:
                    archive.writestr(zipfile.ZipInfo(name), member, compression)
        replace_atomically(Path(path), content.getvalue())


_HEADER_FIELDS = ("method", "classifier", "classes", "settings", "scorer", "temperature", "caution", "card")


def load_model(path: str | os.PathLike[str]) -> Model:
    """Open a model file and try it once, so that a damaged one is refused here. An unchanged file is read once."""
    path = Path(path).absolute()
    with decoding(path, "model file"):
        status = path.stat()
    return _tried(path, status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=4)
def _tried(path: Path, modified_ns: int, size: int) -> Model:
    model = _read(path, path)
    with decoding(path, "model file", *_MALFORMED):
        scores = method_named(model.method).trial_scores(model)
        if scores.shape != (len(model.classes),) or not np.isfinite(list(model.calibrated(scores).values())).all():
            raise InputError(path, "the model file is damaged: its weights do not fit its classes")
    return model


def _read(file: Path, path: Path | None) -> Model:
    with decoding(file, "model file", *_MALFORMED):
        with file.open("rb") as stream:
            if stream.read(2) != b"PK":
                raise InputError(file, "it is not a brainmri model file")
        with zipfile.ZipFile(file) as archive:
            names = archive.namelist()
            if sum(entry.file_size for entry in archive.infolist()) > _MAX_UNPACKED_BYTES:
                raise InputError(file, "unpacked, the model is over the limit of 2 GiB")
            header = json.loads(archive.read("model.json")) if "model.json" in names else {}
            check_format(file, header, FORMAT, FORMAT_VERSION)
            stored = {name[:-4]: np.load(io.BytesIO(archive.read(name))) for name in names if name.endswith(".npy")}
            graph, click_graph = (archive.read(n) if n in names else b"" for n in ("network.onnx", "clicks.onnx"))
        arrays = {
            name: array.astype(np.float32) if array.dtype == np.float16 else array for name, array in stored.items()
        }
        try:
            checked = method_named(header["method"]).settings(header["settings"])
        except SettingError as error:
            raise InputError(file, f"{error}. A newer brainmri may have made it") from None
        # Parameters that came after the file stay out of its settings, and so out of its version.
        header["settings"] = {name: value for name, value in checked.items() if name in header["settings"]}
        return Model(
            **{name: header[name] for name in _HEADER_FIELDS},
            arrays=arrays,
            graph=graph,
            click_graph=click_graph,
            tuning=Tuning(**header.get("tuning", {})),
            path=path,
        )


def bundled_folder() -> Path:
    return Path(str(resources.files("brainmri_models")))


def file_name(method: str, classifier: str) -> str:
    return f"{method}{SUFFIX}" if method == classifier else f"{method}.{classifier}{SUFFIX}"


def bundled_classifiers(method: str) -> list[str]:
    """The default first."""
    names = method_named(method).classifiers or (method,)
    return [name for name in names if (bundled_folder() / file_name(method, name)).exists()]


def bundled_model(method: str, classifier: str | None = None) -> Model:
    bundled = bundled_classifiers(method)
    if classifier is not None and classifier not in bundled:
        raise SettingError(f"{method} is bundled with {', '.join(bundled)}, not {classifier!r}; train one to use it")
    return _bundled(file_name(method, classifier or bundled[0]))


@cache
def _bundled(name: str) -> Model:
    return _read(bundled_folder() / name, None)
