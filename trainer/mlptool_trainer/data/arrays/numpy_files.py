"""numpy's .npy and .npz files, without pickle and without trusting their headers."""

import math
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.data import limits
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.npy import DAMAGE, read_array
from mlptool_trainer.wording import listed

_PAIRS = (
    ("x", "y"),
    ("data", "target"),
    ("images", "labels"),
    ("features", "labels"),
    ("data", "labels"),
    ("arr_0", "arr_1"),
)

Arrays = tuple[Array, Array | None]  # samples, and labels if there are any


def read_npy(path: Path) -> Array:
    with path.open("rb") as file:
        try:
            return _read_array(path, file, path.stat().st_size)
        except DAMAGE as error:
            raise MlptoolError(f"{path}: not a whole .npy file; save it again with numpy.save") from error


def read_npz(path: Path, test: bool = False) -> Arrays | None:
    """The main part, or the test part, which is None if the file has none."""
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                members = {info.filename.lower().removesuffix(".npy"): info for info in archive.infolist()}
                limits.check(
                    path, sum(info.file_size for info in members.values()), limits.ARRAY_BYTES, "bytes unpacked"
                )

                def read(name: str) -> Array:
                    with archive.open(members[name]) as member:
                        return _read_array(path, member, members[name].file_size)

                def part(*patterns: str) -> Arrays | None:
                    pairs = ([pattern.format(name) for name in pair] for pattern in patterns for pair in _PAIRS)
                    return next(((read(x), read(y)) for x, y in pairs if x in members and y in members), None)

                if test:
                    return part("{}_test", "test_{}")
                main = part("{}", "{}_train", "train_{}")
                if main is None and len(members) == 1 and not members.keys() & {"x", "y"}:
                    main = read(*members), None
                if main is None:
                    raise MlptoolError(f"{path}: name its arrays x and y; it has {listed(list(members)) or 'none'}")
                return main
        except DAMAGE as error:
            raise MlptoolError(f"{path}: not a whole .npz file; save it again with numpy.savez") from error


def _read_array(path: Path, file: IO[bytes], size: int) -> Array:
    def check(shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        if dtype.kind not in "biufUS":
            raise MlptoolError(f"{path}: holds {dtype} values; save numbers or strings, as with .astype(str)")
        claimed = math.prod(shape) * dtype.itemsize
        limits.check(path, claimed, limits.ARRAY_BYTES, "bytes of samples")
        if claimed <= 0 or not shape:
            raise MlptoolError(f"{path}: holds no samples")

    return read_array(file, size, check)
