"""Importing a network from a file, whichever kind it is."""

import gzip
import logging
import zlib
from collections.abc import Sequence
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.importing.c_arrays import is_tflite, tflite_in_c
from mlptool_trainer.importing.draft import Draft
from mlptool_trainer.importing.finishing import Normalize, bare_model
from mlptool_trainer.importing.isolation import parse_isolated
from mlptool_trainer.importing.opencv_files import read_opencv
from mlptool_trainer.importing.ranges import InputRange, with_ranges
from mlptool_trainer.model.file import C_SUFFIXES, MODEL_FILE
from mlptool_trainer.model.float_model import Model
from mlptool_trainer.model.limits import MAX_MODEL_BYTES

MAX_TEXT_BYTES = 1 << 26
START_BYTES = 64  # enough to tell text from the rest
HDF5_MARK, ZIP_MARK, ONNX_MARK = b"\x89HDF", b"PK\x03\x04", b"\x08"  # how such files start
PACKAGES = {"tflite": "tflite", "keras": "h5py", "onnx": "onnx"}  # that each extra installs
_CONVERT = {
    (".pt", ".pth"): "export it with torch.onnx.export",
    (".pb",): "convert it to .tflite with tf.lite.TFLiteConverter",
    (".pkl", ".pickle", ".joblib"): "load it in Python and pass it to mlptool.from_sklearn",
}


def import_model(
    path: str | PathLike[str],
    x: ArrayLike | None = None,
    *,
    input_range: InputRange | None = None,
    whole_inputs: bool = False,
    task: str | None = None,
    labels: Sequence[Any] | None = None,
    normalize: Normalize | None = None,
    normalize_outputs: Normalize | None = None,
) -> Model:
    """Reads what `mlptool import` does. Input ranges come from `input_range`, the samples `x`, or the file."""
    draft = read_draft(Path(path))
    bare = bare_model(draft, task, labels, normalize, normalize_outputs)
    imported = with_ranges(bare, draft, x, input_range, whole_inputs)
    for note in imported.notes[: -1 if x is not None or input_range is not None else None]:
        logging.getLogger("mlptool").warning(note)
    return imported.model


def read_draft(path: Path) -> Draft:
    try:
        with np.errstate(all="ignore"):  # numbers that are not finite are refused later, in one line
            return _read(path)
    except MlptoolError as error:
        raise MlptoolError(f"{path}: {error}") from error


def _read(path: Path) -> Draft:
    suffix = path.suffix.lower()
    if path.is_dir():
        raise MlptoolError("is a folder; save a Keras model as one .keras file, and convert a SavedModel to .tflite")
    if not path.is_file():
        raise MlptoolError("no such file")
    if MODEL_FILE.recognises(path):
        raise MlptoolError("is an mlptool model already; pass it to `mlptool export`")
    for suffixes, advice in _CONVERT.items():
        if suffix in suffixes:
            raise MlptoolError(f"{suffix} files are not read; {advice}")
    content = _content(path)
    if suffix in C_SUFFIXES and not is_tflite(content):
        content = tflite_in_c(content)
    if is_tflite(content):
        _need("tflite", "TensorFlow Lite")
        from mlptool_trainer.importing.tflite_files import read_tflite

        return read_tflite(content)
    if content.startswith((HDF5_MARK, ZIP_MARK)):
        _need("keras", "Keras files")
        from mlptool_trainer.importing.keras_files import read_h5, read_keras_archive

        return parse_isolated(read_h5 if content.startswith(HDF5_MARK) else read_keras_archive, content)
    if _is_opencv(content[:START_BYTES], suffix):
        return read_opencv(content)
    if suffix == ".onnx" or content.startswith(ONNX_MARK):
        _need("onnx", "ONNX")
        from mlptool_trainer.importing.onnx_files import read_onnx

        return read_onnx(content, path.parent)
    raise MlptoolError("is not a whole TensorFlow Lite, Keras, ONNX or OpenCV ANN_MLP file")


def _content(path: Path) -> bytes:
    suffix = path.suffix.lower()
    try:
        with gzip.open(path) if suffix == ".gz" else path.open("rb") as file:
            start = file.read(START_BYTES)
            limit = MAX_TEXT_BYTES if suffix in C_SUFFIXES or _is_opencv(start, suffix) else MAX_MODEL_BYTES
            size = path.stat().st_size
            content = start + file.read(limit if suffix == ".gz" else size) if size <= limit else None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise MlptoolError("is not a whole gzip file") from error
    if content is None or len(content) > limit:
        raise MlptoolError(f"is larger than {limit >> 20} MB, the limit")
    return content


def _is_opencv(start: bytes, suffix: str) -> bool:
    is_markup = start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith((b"<", b"{", b"%"))
    return (is_markup and not is_tflite(start)) or suffix in (".yml", ".yaml")


def _need(extra: str, what: str) -> None:
    package = PACKAGES[extra]
    if find_spec(package) is None:
        raise MlptoolError(f'reading {what} needs the {package} package: pip install "mlptool[{extra}]"')
