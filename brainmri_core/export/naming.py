"""What exports call a scan: enough to lead back to it, and by default nothing that names the patient."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise, permutations
from pathlib import Path

from ..review.cases import case_code
from ..scan.series import SeriesInfo
from ..storage import safe_name

_NOT_NAMES = {
    "anon",
    "anonymous",
    "anonymized",
    "anonymised",
    "unknown",
    "none",
    "patient",
    "subject",
    "mr",
    "mrs",
    "dr",
}
_SPELLED_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "å": "aa", "ø": "oe", "æ": "ae"})
_STROKED = str.maketrans("øłđı", "oldi")  # letters whose mark Unicode does not take apart
_SHORT_NAME = 3  # letters: "Li" and "Kim" count only as whole words, or "slices" would be taken for one
_MOST_NAMES_A_FOLDER = 4  # spellings of one patient's. A folder with more is a cohort's
_WINDOWS_PATH_LIMIT = 259
_ROOM_FOR_ENDINGS = 50  # such as "previous-with-identity/" before a stem and "_slice012_mask-2.png" after it
_SHORTEST_STEM, _LONGEST_STEM = 30, 120


def _plain(text: str) -> str:
    """In lower case, without accents."""
    decomposed = unicodedata.normalize("NFKD", text.casefold().translate(_STROKED))
    return unicodedata.normalize("NFC", "".join(letter for letter in decomposed if not unicodedata.combining(letter)))


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", text)


def _real_name(patient_name: str, patient_id: str) -> str:
    """Empty where the name only repeats the ID."""
    bare_name, bare_id = (re.sub(r"[\W_]", "", _plain(text)) for text in (patient_name, patient_id))
    return "" if bare_name == bare_id else patient_name


def holds_name(text: str, patient_name: str, patient_id: str) -> bool:
    """Whether a part of the header's name is in the text. A name that only repeats the ID is no name."""
    name = unicodedata.normalize("NFC", _real_name(patient_name, patient_id)).casefold()
    parts = {*_words(_plain(name)), *_words(_plain(name.translate(_SPELLED_OUT)))} - _NOT_NAMES
    pairs = list(permutations(parts, 2))
    joined = {first + second for first, second in pairs}
    with_initial = {form for part, other in pairs for form in (other[0] + part, part + other[0])}  # as in "jlee"
    if any(word in _plain(text) for word in parts | joined if len(word) > _SHORT_NAME or not word.isascii()):
        return True
    whole_words = _words(_plain(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)))
    return any(word in whole_words for word in parts | joined | with_initial if len(word) > 1)


def shown_path(path: str, info: SeriesInfo, identity: bool = False) -> str:
    """The case's code stands for each folder or file that is named after the patient."""
    if identity:
        return path
    parts = path.split("/")
    code = case_code(info.study)
    return "/".join(code if holds_name(part, info.patient_name, info.patient_id) else part for part in parts)


def shown_text(text: str, info: SeriesInfo, identity: bool = False) -> str:
    """A description from the header, without any word of it that is the patient's name."""
    if identity:
        return text
    return " ".join(word for word in text.split(" ") if not holds_name(word, info.patient_name, info.patient_id))


def file_stems(
    folder: Path, study_path: str, paths: Sequence[str], infos: Sequence[SeriesInfo]
) -> dict[int | None, str]:
    """How the files of each series begin, and under None those of the study. No file is named after the patient."""
    stems: dict[int | None, str] = {}
    for index, (path, info) in enumerate(zip(paths, infos, strict=True)):
        stems[index] = _stem(folder, info.path.name if path == "." else path, info.name, info)
    study = infos[0].study
    stems[None] = stems[0]
    if len(infos) > 1:
        stems[None] = _stem(folder, study.path.name if study_path == "." else study_path, case_code(study), infos[0])
    return stems


def _stem(folder: Path, path: str, name: str, info: SeriesInfo) -> str:
    parts = shown_path(path, info).split("/")
    # A file often repeats its folder's name, as in BraTS and BIDS.
    unrepeated = [part for part, below in pairwise([*parts, ""]) if not re.match(rf"{re.escape(part)}([-_.]|$)", below)]
    stem = safe_name(" ".join([*unrepeated, shown_text(name, info)]))
    room = _WINDOWS_PATH_LIMIT - len(str(folder.absolute())) - _ROOM_FOR_ENDINGS
    limit = min(max(room, _SHORTEST_STEM), _LONGEST_STEM)
    encoded = stem.encode()
    if len(encoded) <= limit:
        return stem
    # The patient's folder is at the start, and the series at the end. The digest tells what is cut from the like.
    digest = f"~{hashlib.sha256(encoded).hexdigest()[:6]}~"
    half = (limit - len(digest)) // 2
    return encoded[:half].decode(errors="ignore") + digest + encoded[-half:].decode(errors="ignore")


@dataclass(frozen=True)
class Paths:
    """What tables call the files of a cohort."""

    roots: Mapping[str, Path]  # one for each drive, since drives have no folder in common
    patients: Mapping[Path, set[str]] = field(default_factory=dict)  # the names of those whose folder it is

    @classmethod
    def under(cls, folders: Iterable[Path], infos: Iterable[SeriesInfo] = ()) -> Paths:
        """Relative to what `folders` share. A folder is a patient's if it is their study's, or is named after them."""
        by_drive: dict[str, list[Path]] = {}
        for folder in folders:
            by_drive.setdefault(folder.anchor, []).append(folder)
        roots = {drive: _common(own) for drive, own in by_drive.items()}
        above_roots = {folder for root in roots.values() for folder in root.parents}
        patients: dict[Path, set[str]] = {}
        for info in infos:
            if name := _real_name(info.patient_name, info.patient_id):
                for path in {info.path, *info.path.parents} - above_roots:
                    if path == info.study.path or holds_name(path.name, name, info.patient_id):
                        patients.setdefault(path, set()).add(name)
        return cls(roots, {path: names for path, names in patients.items() if len(names) <= _MOST_NAMES_A_FOLDER})

    def around(self, paths: Iterable[Path]) -> Paths:
        """With only what these paths need, which is less to send to another process."""
        needed = (folder for path in paths for folder in (path, *path.parents))
        return Paths(self.roots, {folder: self.patients[folder] for folder in needed if folder in self.patients})

    def relative(self, path: Path) -> str:
        root = _common([self.roots[path.anchor], path]) if path.anchor in self.roots else path.parent
        drive = [safe_name(path.anchor)] if len(self.roots) > 1 else []
        return "/".join([*drive, *path.relative_to(root).parts]) or "."

    def with_names_to_hide(self, info: SeriesInfo) -> SeriesInfo:
        """A converted or anonymised copy in a patient's folder is often named after them, and no header of its says so.

        The info that is returned has that name beside its own, and so must not be used to show an identity.
        """
        names = {name for folder in (info.path, *info.path.parents) for name in self.patients.get(folder, ())}
        if names <= {info.patient_name}:
            return info
        own_name = _real_name(info.patient_name, info.patient_id)
        return replace(info, patient_name=" ".join(sorted({own_name, *names})), patient_id="")


def _common(paths: Sequence[Path]) -> Path:
    """The deepest folder that holds them all, or is them. They are on one drive."""
    return next(
        folder for folder in (paths[0], *paths[0].parents) if all(path.is_relative_to(folder) for path in paths)
    )
