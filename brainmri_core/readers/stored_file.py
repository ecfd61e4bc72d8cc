"""A file on disk or in a ZIP archive. None is kept open: Windows could then neither move nor delete it."""

import io
import os
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import IO, Any


class _OpenedForEachRead(io.RawIOBase):
    def __init__(self, path: Path) -> None:
        self._path, self._size, self._position = path, path.stat().st_size, 0

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._size}[whence]
        if position < 0:
            raise OSError("a seek before the start of the file")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        with self._path.open("rb") as stream:
            stream.seek(self._position)
            count = stream.readinto(buffer)
        self._position += count
        return count


@lru_cache(maxsize=4)
def _archive(path: Path, modified_ns: int) -> zipfile.ZipFile:
    return zipfile.ZipFile(_OpenedForEachRead(path))


def archive(path: Path) -> zipfile.ZipFile:
    """Its list of members is kept, since reading that again for each one would take quadratic time."""
    return _archive(path, path.stat().st_mtime_ns)


@dataclass(frozen=True, slots=True)
class StoredFile:
    path: Path
    member: str = ""  # its name inside the archive at `path`

    @property
    def location(self) -> Path:
        """The path to show to the user."""
        return self.path / self.member.lstrip("/") if self.member else self.path

    @property
    def size(self) -> int:
        return archive(self.path).getinfo(self.member).file_size if self.member else self.path.stat().st_size

    def exists(self) -> bool:
        return self.member in archive(self.path).NameToInfo if self.member else self.path.is_file()

    def beside(self, name: str) -> StoredFile:
        if not self.member:
            return StoredFile(self.path.parent / name)
        folder, slash, _ = self.member.rpartition("/")
        return StoredFile(self.path, folder + slash + name)

    def above(self, name: str) -> StoredFile:
        """A file beside this one's folder."""
        folder = StoredFile(self.path, self.member.rpartition("/")[0]) if self.member else StoredFile(self.path.parent)
        return folder.beside(name)

    def open(self) -> IO[bytes]:
        """In an archive, going forwards is quick and going back is not."""
        return archive(self.path).open(self.member) if self.member else self.path.open("rb")

    def read(self, size: int = -1) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    def open_seekable(self) -> IO[bytes]:
        return io.BytesIO(self.read()) if self.member else self.path.open("rb")


def common_path(paths: Iterable[Path]) -> Path:
    """The deepest path that holds them all; the first where they share none, as on two drives."""
    first, *others = dict.fromkeys(paths)
    shared = first.parts
    for path in others:
        while path.parts[: len(shared)] != shared:
            shared = shared[:-1]
    return Path(*shared) if shared else first
