"""Making a data set of the arrays that a Python caller has."""

from dataclasses import replace
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from mlptool_trainer.arrays import Array, numbers
from mlptool_trainer.data import limits
from mlptool_trainer.data.dataset import Dataset
from mlptool_trainer.data.images.pixel_rows import format_of
from mlptool_trainer.data.sound.sampling import LOW_RATE, usual_sound_step
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.features.pen import pen_samples
from mlptool_trainer.model.sample_format import SampleFormat, usual_step

FEW_CLASSES = 32
LONGEST_SIDE = 2  # of a picture, in its shorter sides


def as_dataset(x: ArrayLike, y: ArrayLike, regression: bool | None = None, windows: bool | None = False) -> Dataset:
    """`x` is samples x features, or samples x rows x columns: images, or else `windows` of readings.

    If `windows` is None, the shape says which."""
    features = numbers(x, "x")
    if not 1 <= features.ndim <= 3 or not features.size:
        raise MlptoolError(f"x must have one row of features or one image per sample, not the shape {features.shape}")
    form = SampleFormat()
    if features.ndim == 3:
        height, windows = features.shape[1], _are_windows(features) if windows is None else windows
        form = SampleFormat(window=height, step=usual_step(height)) if windows else format_of(features)
    targets = _targets(y)
    if targets.ndim not in (1, 2) or len(targets) != len(features) or not targets.size:
        raise MlptoolError(f"x has {len(features)} samples, but y has the shape {targets.shape}")
    if regression is None:
        regression = _looks_like_values(targets)
    if regression:
        targets = numbers(targets, "y").astype(np.float64).reshape(len(targets), -1)
    elif targets.size != len(targets):
        raise MlptoolError(f"classes need one label per sample, but y has the shape {targets.shape}")
    else:
        targets = targets.ravel()
    rows = features.reshape(len(features), -1)
    return Dataset(rows, targets, regression, sample_format=form)


def as_sound(x: ArrayLike, y: ArrayLike, regression: bool | None, rate: int | None) -> Dataset:
    """`x` is samples x readings, with or without channels."""
    if rate is not None and not (isinstance(rate, Integral) and 1 <= rate <= limits.SOUND_RATE):
        raise MlptoolError(f"sample_rate must be a whole number from 1 to {limits.SOUND_RATE:,}, not {rate!r}")
    readings = numbers(x, "x")
    data = as_dataset(readings[..., None] if readings.ndim == 2 else readings, y, regression, windows=True)
    window, rate = data.sample_format.window, rate and int(rate)
    return replace(
        data, sample_format=SampleFormat(window=window, step=usual_sound_step(window, rate or LOW_RATE), rate=rate)
    )


def as_drawings(x: ArrayLike, y: ArrayLike, regression: bool | None) -> Dataset:
    """`x` is samples x points x 2, or a list of drawings of any lengths."""
    data = as_dataset(np.atleast_2d(pen_samples(x)), y, regression)
    return replace(data, sample_format=SampleFormat().of_drawings())


def _are_windows(x: Array) -> bool:
    """A picture is of bytes, or has sides of about one length."""
    _, rows, columns = x.shape
    if x.dtype != np.uint8 and columns > LONGEST_SIDE * rows > LONGEST_SIDE:
        raise MlptoolError(
            f"x has the shape {x.shape}. Signals go in as samples x readings x channels, so pass "
            "x.transpose(0, 2, 1), or else features='auto' if it is so already; pictures of this shape go in as uint8"
        )
    return x.dtype != np.uint8 and rows > LONGEST_SIDE * columns


def _targets(y: ArrayLike) -> Array:
    try:
        targets = np.asarray(y)
        if targets.dtype.kind == "O":
            if any(label is None or label != label for label in targets.flat):
                raise MlptoolError("y has a missing value; fill it in or leave the sample out")
            targets = np.array(targets.tolist())
    except ValueError as error:
        raise MlptoolError("y must have one label, or one row of numbers, per sample") from error
    if targets.dtype.kind in "fc":
        return numbers(targets, "y")
    return targets if targets.dtype.kind in "bui" else targets.astype(str)


def _looks_like_values(y: Array) -> bool:
    if y.dtype.kind == "U":
        return False
    if y.size != len(y) or (y.dtype.kind == "f" and (y != np.rint(y)).any()):
        return True
    distinct = len(np.unique(y))
    if distinct > FEW_CLASSES and (y.dtype.kind == "f" or distinct > len(y) / 4):
        raise MlptoolError(
            f"y has {distinct} different whole numbers: pass regression=True for values, or False for classes"
        )
    return False
