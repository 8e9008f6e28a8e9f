"""Reading a data set as `mlptool train` does."""

import math
import os
from collections.abc import Mapping
from dataclasses import fields
from numbers import Real
from pathlib import Path
from typing import Any

from mlptool.workflows.shared.results import PathName
from mlptool_trainer.data.dataset import Dataset
from mlptool_trainer.data.options import TASKS, ReadOptions
from mlptool_trainer.data.reading import read_training_data
from mlptool_trainer.errors import MlptoolError

READ_OPTIONS = tuple(option.name for option in fields(ReadOptions))
COLUMN_LISTS = ("label", "ignore", "keep", "sensors", "background")
CHOICES = {"task": TASKS, "decimal": (".", ",")}


def read(data: PathName | None = None, **options: Any) -> Dataset:
    """The samples `x` and their labels or values `y`. The options are the command's, such as `window=119`.

    If the data has a test part of its own, that part is left out. With no path, it reads the bundled digits."""
    if "strokes" in str(options.pop("features", "")):  # the only features that change what a sample is
        options["strokes"] = True
    return read_training_data(None if data is None else Path(data), read_options(options))[0]


def read_options(options: Mapping[str, Any]) -> ReadOptions:
    """Checks a Python caller's options. Where the command takes several values, one alone will do too."""
    given = {name: value for name, value in options.items() if value is not None}
    for name, value in given.items():
        if name not in READ_OPTIONS:
            raise MlptoolError(f"there is no option {name!r} for reading data; there are {', '.join(READ_OPTIONS)}")
        if name in CHOICES and value not in CHOICES[name]:
            raise MlptoolError(f"{name} must be {' or '.join(map(repr, CHOICES[name]))}, not {value!r}")
        if name in ("window", "step") and not _is_count(value):
            raise MlptoolError(f"{name} must be a whole number, at least 1, not {value!r}")
        if name == "sample_rate" and not (isinstance(value, Real) and 0 < float(value) < math.inf):
            raise MlptoolError(f"sample_rate must be a number above 0, not {value!r}")
        if name == "size" and not (len(_several(value)) == 2 and all(map(_is_count, value))):
            raise MlptoolError(f"size must be (rows, columns), not {value!r}")
    conversions: dict[str, Any] = dict.fromkeys(COLUMN_LISTS, str) | {"add": Path, "size": int}
    for name in conversions.keys() & given.keys():
        given[name] = tuple(map(conversions[name], _several(given[name])))
    given |= {name: str(given[name]) for name in ("recording", "group") if name in given}
    return ReadOptions(**given)


def _several(value: Any) -> tuple[Any, ...]:
    return (value,) if isinstance(value, str | int | os.PathLike) else tuple(value)


def _is_count(value: Any) -> bool:
    return hasattr(value, "__index__") and value >= 1
