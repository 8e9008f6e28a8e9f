"""MNIST's IDX files and numpy's .npy and .npz, read without pickle and without trusting their headers."""

import gzip
import math
import re
import struct
import zipfile
import zlib
from pathlib import Path
from typing import IO, Any

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.data import limits
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.npy import DAMAGE, read_array
from mlptool_trainer.wording import listed

_IDX_NAME = re.compile(r"(?P<part>.*?)(?P<kind>images|labels)[-.]idx\d[-.]ubyte(\.gz)?", re.IGNORECASE)
_CHUNK = 1 << 20

_ARRAY_NAMES = (
    ("x", "y"),
    ("data", "target"),
    ("images", "labels"),
    ("features", "labels"),
    ("data", "labels"),
    ("arr_0", "arr_1"),
)

Arrays = tuple[Array, Array | None]  # samples, and labels if there are any


def is_idx(path: Path) -> bool:
    return _IDX_NAME.fullmatch(path.name) is not None and not path.name.startswith(".")


def find_idx_pairs(path: Path) -> list[tuple[Path, Path]]:
    """The files of images and labels of the main part, then those of any test part. Empty if it is not IDX."""
    if not path.is_dir() and not (path.exists() and is_idx(path)):
        return []
    named = None if path.is_dir() else _IDX_NAME.fullmatch(path.name)
    folder = path.parent if named else path
    found: dict[str, dict[str, Path]] = {}
    for file in [*([path] if named else []), *sorted(filter(is_idx, folder.iterdir()))]:
        match = _IDX_NAME.fullmatch(file.name)
        if match and file.is_file() and (not named or named["part"] == match["part"]):
            found.setdefault(match["part"].lower(), {}).setdefault(match["kind"].lower(), file)
    for files in found.values():
        for kind in {"images", "labels"} - files.keys():
            raise MlptoolError(f"{next(iter(files.values()))}: the file of {kind} that goes with it is missing")
    pairs = {part: (files["images"], files["labels"]) for part, files in found.items()}
    tests = [pair for part, pair in pairs.items() if "t10k" in part or "test" in part]
    mains = [pair for pair in pairs.values() if pair not in tests]
    if len(mains) > 1:
        raise MlptoolError(f"{path}: holds several sets of IDX files; name the file of images to read")
    return mains + tests[:1]


def read_idx_pair(images_path: Path, labels_path: Path) -> tuple[Array, Array]:
    images, labels = read_idx(images_path, 3), read_idx(labels_path, 1)
    if len(images) != len(labels):
        raise MlptoolError(f"{images_path} has {len(images):,} images, but {labels_path} has {len(labels):,} labels")
    return images, labels.astype(np.int64)


def read_idx(path: Path, dimensions: int) -> Array:
    with path.open("rb") as raw:
        stream = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw
        try:
            magic, *shape = struct.unpack(f">{1 + dimensions}I", stream.read(4 + 4 * dimensions))
            if magic != 0x800 + dimensions or 0 in shape:
                raise MlptoolError(f"{path}: not an IDX file of {'images' if dimensions == 3 else 'labels'} in bytes")
            limits.check_samples(path, shape[0], math.prod(shape[1:]), 1)
            size, data = math.prod(shape), bytearray()
            while len(data) <= size and (chunk := stream.read(_CHUNK)):  # the header's size is only a claim
                data += chunk
        except (struct.error, EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise MlptoolError(f"{path}: the file is cut short or damaged; fetch it again") from error
    if len(data) != size:
        fault = "cut short" if len(data) < size else "longer than that"
        raise MlptoolError(f"{path}: its header promises {size:,} bytes, but the file is {fault}; fetch it again")
    return np.frombuffer(data, np.uint8).reshape(shape)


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
                    pairs = ([pattern.format(name) for name in pair] for pattern in patterns for pair in _ARRAY_NAMES)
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
