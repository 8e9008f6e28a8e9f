"""Pictures that come as numbers: in an array, or as the rows of a table. Their pixels are never changed."""

import math
from dataclasses import replace

import numpy as np

from mlptool_trainer.arrays import Array, spread
from mlptool_trainer.data.dataset import Dataset
from mlptool_trainer.data.images.image_sets import image_features
from mlptool_trainer.data.images.ink_style import LOOKED_AT, is_lifted_ink, measure_style
from mlptool_trainer.data.images.pixels import Shape, describe, pixel_range, resize_rows, resized
from mlptool_trainer.data.options import ReadOptions
from mlptool_trainer.data.schema import Schema
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.model.sample_format import InkStyle, SampleFormat

_SMALLEST_SIDE = 8  # of a picture that is recognised in a row of numbers
_ROWS_TO_TELL = 1000


def are_pixels(x: Array) -> bool:
    return x.dtype == np.uint8 or bool(x.min() >= 0 and x.max() <= 255 and np.array_equal(x, x.astype(np.uint8)))


def as_pictures(dataset: Dataset, shape: Shape, options: ReadOptions) -> Dataset:
    x = dataset.x.astype(np.uint8, copy=False)
    pictures, top = x.reshape(-1, *shape), pixel_range(x)
    ink = None if options.plain else _ink_style(pictures, top)
    form = replace(dataset.sample_format, image_shape=shape, source_shape=shape, pixel_max=top, ink=ink)
    return resized(replace(dataset, x=x, sample_format=form), options.size or shape)


def format_of(pictures: Array) -> SampleFormat:
    """For a Python caller's stack of pictures, which keeps its type."""
    shape, top = (pictures.shape[1], pictures.shape[2]), pixel_range(pictures)
    ink = _ink_style(pictures, top) if are_pixels(pictures) else None
    return SampleFormat(shape, source_shape=shape, pixel_max=top, ink=ink) if ink else SampleFormat(shape)


def _ink_style(pictures: Array, top: int) -> InkStyle | None:
    is_ink = is_lifted_ink(list(pictures[spread(len(pictures), LOOKED_AT)]))
    return measure_style(pictures, top, dark=False) if is_ink else None


def pictures_if_any(source: object, dataset: Dataset, options: ReadOptions) -> Dataset:
    """Rows that are plainly pictures, or that --size says are, become images."""
    x, size = dataset.x, options.size
    side = math.isqrt(x.shape[1])
    square = side * side == x.shape[1] and dataset.sample_format.window == 1
    if size and (size[0] * size[1] == x.shape[1] or square) and are_pixels(x):
        return as_pictures(dataset, size if size[0] * size[1] == x.shape[1] else (side, side), options)
    if size:
        raise MlptoolError(
            f"{source}: --size is for images, and these rows are not {describe(size)} or square pictures of bytes"
        )
    if square and side >= _SMALLEST_SIDE and not options.plain and _rows_line_up(x, side) and are_pixels(x):
        note = f"The rows look like {side}x{side} images (--plain: no)."
        return as_pictures(dataset, (side, side), options).noting(note)
    return dataset


def fitted_samples(source: object, x: Array, schema: Schema) -> Array:
    """Rows of raw features. Pictures of the training size are resized as those were, and others are prepared."""
    form = schema.form
    if form.image_shape and x.ndim == 2:
        shapes = [shape for shape in (form.image_shape, form.source_shape) if shape and math.prod(shape) == x.shape[1]]
        if shapes[:1] == [form.image_shape]:
            return x.astype(np.uint8, copy=False) if are_pixels(x) else x
        x = x.reshape(-1, *shapes[0]) if shapes else x
    if form.image_shape and x.ndim == 3 and are_pixels(x):
        if x.shape[1:] == form.image_shape and x.max() <= form.pixel_max:
            return resize_rows(x, form.image_shape)
        top = pixel_range(x)
        if form.ink is None or (x.shape[1:] == form.source_shape and not form.ink.dark):
            return resize_rows(x, form.image_shape, form.pixel_max / top)
        return np.array([image_features(image / np.float32(top), schema) for image in x])
    if x[0].size != schema.sample_length:
        raise MlptoolError(f"{source}: its samples have {x[0].size} values, and the model takes {schema.sample_length}")
    return x.reshape(len(x), -1)


def _rows_line_up(x: Array, side: int) -> bool:
    """In a picture, a pixel is more like the one below it than like one half a row on. In a signal it is not."""
    x = x[:_ROWS_TO_TELL].astype(np.float64)
    below, aside = (np.abs(x[:, lag:] - x[:, :-lag]).mean() for lag in (side, side // 2))
    has_background = np.mean(x == 0) > 0.3
    return bool(below < 0.7 * aside and has_background)
