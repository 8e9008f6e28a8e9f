"""Resizing images by area, one or many at a time."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.data import limits
from mlptool_trainer.data.dataset import Dataset
from mlptool_trainer.errors import MlptoolError

Shape = tuple[int, int]


def describe(shape: tuple[int, ...]) -> str:
    return f"{shape[1]}x{shape[0]}"


def within(shape: tuple[int, ...], longest: int) -> Shape:
    """The same proportions, with no side longer than this."""
    scale = min(longest / max(shape), 1)
    return max(round(shape[0] * scale), 1), max(round(shape[1] * scale), 1)


@lru_cache(maxsize=16)
def _area_weights(source: int, target: int) -> Array:
    """The matrix that averages a line of `source` pixels into `target` pixels."""
    edges, pixels = np.linspace(0, source, target + 1)[:, None], np.arange(source)
    overlap = np.minimum(edges[1:], pixels + 1) - np.maximum(edges[:-1], pixels)
    return np.asarray(overlap.clip(0) * target / source, np.float32)


def resize(images: Array, shape: Shape) -> Array:
    """Floats. The last two axes are rows and columns."""
    if images.shape[-2:] == shape:
        return images.astype(np.float32)
    down, across = map(_area_weights, images.shape[-2:], shape)
    return np.asarray(down @ images @ across.T)


def resize_rows(images: Array, shape: Shape, gain: float = 1.0) -> Array:
    """A stack of images as rows of bytes, a few at a time to spare memory."""
    limits.check_samples(f"images of {describe(shape)}", len(images), shape[0] * shape[1], 1)
    if images.shape[1:] == shape and gain == 1:
        return images.reshape(len(images), -1).astype(np.uint8, copy=False)
    rows = np.empty((len(images), shape[0] * shape[1]), np.uint8)
    for start in range(0, len(images), 512):
        part = resize(images[start : start + 512], shape)
        rows[start : start + 512] = np.rint(part * gain).reshape(len(part), -1)
    return rows


def pixel_range(images: Array) -> int:
    """The usual top of the scale that these pixels are on."""
    highest = images.max()
    return next((top for top in (1, 16) if highest <= top), 255)


def resized(dataset: Dataset, shape: Shape) -> Dataset:
    """The same images at another size. One-bit images gain shades of grey."""
    form = dataset.sample_format
    if form.image_shape is None:
        raise MlptoolError("these samples are not images, so they cannot be resized")
    if form.image_shape == shape:
        return dataset
    pixel_max = max(form.pixel_max, 16)
    x = resize_rows(dataset.x.reshape(-1, *form.image_shape), shape, pixel_max / form.pixel_max)
    return replace(dataset, x=x, sample_format=replace(form, image_shape=shape, pixel_max=pixel_max))
