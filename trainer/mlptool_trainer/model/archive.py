"""The container of mlptool's own files: an .npz with a JSON header, written whole and read without pickle."""

import json
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mlptool_trainer import __version__
from mlptool_trainer.arrays import Array
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.files import replacing
from mlptool_trainer.npy import DAMAGE, read_array
from mlptool_trainer.wording import printable

Header = dict[str, Any]

HEADER_REACH = 512  # bytes from the start of the file, within which the header has named its format


@dataclass(frozen=True)
class ArchiveKind:
    name: str
    version: int  # the one that is written, and the newest that is read
    max_bytes: int  # unpacked

    def recognises(self, path: Path) -> bool:
        """By its first bytes, so that a damaged file or one from a later release counts too."""
        with path.open("rb") as file:
            return f'{{"format": "mlptool {self.name}"'.encode() in file.read(HEADER_REACH)

    def check_replaceable(self, path: Path) -> None:
        if path.exists() and (path.is_dir() or (path.stat().st_size and not self.recognises(path))):
            raise MlptoolError(
                f"{path} exists and is not an mlptool {self.name} file; move it away, or save under another name"
            )

    def write(self, path: Path, header: Mapping[str, Any], arrays: Mapping[str, Array]) -> None:
        self.check_replaceable(path)
        opening = {"format": f"mlptool {self.name}", "version": self.version, "written_by": __version__}
        text = json.dumps({**opening, **header}, allow_nan=False)
        members: dict[str, Any] = {"header": np.frombuffer(text.encode(), np.uint8), **arrays}
        with replacing(path) as file:
            np.savez(file, **members)

    @contextmanager
    def read(self, path: Path) -> Iterator[tuple[Header, dict[str, Array]]]:
        """Yields the header and the arrays. Whatever the caller then finds missing or malformed counts as damage."""
        with path.open("rb") as file:
            try:
                with zipfile.ZipFile(file) as archive:
                    contents = self._unpack(path, archive)
                yield contents
            except (*DAMAGE, LookupError, AttributeError) as error:
                raise MlptoolError(f"{path} is not an mlptool {self.name} file, or it is damaged") from error

    def _unpack(self, path: Path, archive: zipfile.ZipFile) -> tuple[Header, dict[str, Array]]:
        def member(name: str) -> Array:
            with archive.open(f"{name}.npy") as file:
                return read_array(file, archive.getinfo(f"{name}.npy").file_size)

        if sum(info.file_size for info in archive.infolist()) > self.max_bytes:
            raise MlptoolError(f"{path} holds more than {self.max_bytes >> 20} MB, the limit for a {self.name} file")
        header = json.loads(member("header").tobytes())
        if header["format"] != f"mlptool {self.name}":
            raise MlptoolError(f"{path} is an {header['format']} file, not a {self.name} file")
        if header["version"] > self.version:
            writer = printable(str(header["written_by"]))
            raise MlptoolError(f"{path} was saved by a newer mlptool ({writer}), and this is {__version__}; upgrade")
        names = (name.removesuffix(".npy") for name in archive.namelist())
        return header, {name: member(name) for name in names if name != "header"}
