"""The container of model and held-out files: an .npz with a JSON header, written atomically, read without pickle."""

import json
import math
import os
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.errors import MlptoolError

VERSION = 1
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, ValueError, TypeError, AttributeError, RuntimeError)


def write_archive(path: Path, kind: str, header: Mapping[str, Any], arrays: Mapping[str, Array]) -> None:
    text = json.dumps({"format": f"mlptool {kind}", "version": VERSION, **header}, allow_nan=False)
    members: dict[str, Any] = {"header": np.frombuffer(text.encode(), np.uint8), **arrays}
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        with draft.open("wb") as file:
            np.savez(file, **members)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise MlptoolError(f"cannot write {path}: {error.strerror}") from error
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def read_archive(path: Path, kind: str, max_bytes: int) -> Iterator[tuple[dict[str, Any], dict[str, Array]]]:
    """Yields the header and the arrays. Whatever the caller then finds missing or malformed counts as damage."""
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                if sum(member.file_size for member in archive.infolist()) > max_bytes:
                    raise MlptoolError(f"{path} holds more than {max_bytes >> 20} MB, the limit for a {kind} file")
                header = json.loads(_read_array(archive, "header.npy").tobytes())
                if header["format"] != f"mlptool {kind}":
                    raise MlptoolError(f"{path} is an {header['format']} file, not a {kind} file")
                if header["version"] > VERSION:
                    raise MlptoolError(f"{path} was saved by a newer mlptool (format {header['version']}); upgrade")
                arrays = {name.removesuffix(".npy"): _read_array(archive, name) for name in archive.namelist()}
            yield header, arrays
        except (*_DAMAGE, TokenError, SyntaxError, OSError) as error:
            raise MlptoolError(f"{path} is not an mlptool {kind} file, or it is damaged") from error


def _read_array(archive: zipfile.ZipFile, name: str) -> Array:
    with archive.open(name) as member:
        np.lib.format.read_magic(member)
        shape, _, dtype = np.lib.format.read_array_header_1_0(member)
        if math.prod(shape) * dtype.itemsize > archive.getinfo(name).file_size:
            raise ValueError("numpy would allocate all that the header claims")
        member.seek(0)
        return np.asarray(np.lib.format.read_array(member, allow_pickle=False))
