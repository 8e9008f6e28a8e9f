"""Data sets from image files, and single pictures as features."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mlptool_trainer.arrays import Array, spread
from mlptool_trainer.data import labels, limits
from mlptool_trainer.data.dataset import Dataset, Provenance
from mlptool_trainer.data.folders import LabelledFiles, first_of_each, left_out
from mlptool_trainer.data.images.image_files import UnreadableImageError, read_grey
from mlptool_trainer.data.images.ink import is_dark_ink, lift
from mlptool_trainer.data.images.ink_style import (
    LOOKED_AT,
    ink_does_better,
    is_likely_ink,
    may_be_ink,
    measure_style,
    plain_style,
    prepare,
    reframe,
)
from mlptool_trainer.data.images.pixels import Shape, describe, resize, resized, within
from mlptool_trainer.data.options import ReadOptions
from mlptool_trainer.data.schema import Schema, Source
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.model.ink_framing import framing_for
from mlptool_trainer.model.sample_format import InkStyle, SampleFormat
from mlptool_trainer.model.task import Classification

_LARGEST_KEPT = 64  # pixels a side
_DEFAULT_SIDE = 28
_POLLED = 500  # pictures, on which tone is the background


class BlankImageError(MlptoolError):
    pass


class _Pictures(NamedTuple):
    pixels: Array  # pictures x rows x columns
    form: SampleFormat


@dataclass(frozen=True)
class ImageSource(Source):
    folder: Path
    files: LabelledFiles
    notes: tuple[str, ...] = ()
    numbered: bool = False  # listed by a goals.txt: all must have one size, and each counts even if it is a repeat

    def read(self, options: ReadOptions) -> Dataset:
        """Small images of one size are samples as they stand. Others are resized, or framed if they are ink."""
        if options.task == "regression":
            raise MlptoolError(
                f"{self.folder}: image files have classes; for regression, save them with their targets as .npz"
            )
        paths, names, notes = self._distinct_files()
        y = labels.typed(self.folder, *labels.distinct(names))
        looks = [read_grey(paths[place], paths[place]) for place in spread(len(paths), LOOKED_AT)]
        shape, try_ink = (looks[0].shape[0], looks[0].shape[1]), not options.plain and may_be_ink(looks)
        images = _read_one_size(paths, shape, self.numbered and not options.size, keep=max(shape) <= _LARGEST_KEPT)
        if images is not None:
            chosen, inks = _as_they_stand(images, None), _lifted(images) if try_ink else None
        else:
            chosen, inks = _resized_and_framed(self.folder, paths, options.size, shape, try_ink)
        if inks and ink_does_better(inks.pixels, chosen.pixels, y, when_even=is_likely_ink(looks)):
            chosen = inks

        size = options.size or chosen.form.image_shape or shape
        dataset = resized(Dataset(chosen.pixels.reshape(len(y), -1), y, sample_format=chosen.form, notes=notes), size)
        dataset = replace(dataset, provenance=Provenance.of_files(paths))
        if images is None:
            done = "cropped, centred and resized" if chosen is inks else "resized"
            dataset = dataset.noting(f"The images were {done} to {describe(size)} (--size and --plain change that).")
        if chosen is inks and (blank := np.flatnonzero(~dataset.x.any(axis=1))).size:
            dataset = dataset.noting(f"Blank images: {len(blank)}, such as {paths[blank[0]]}.")
        return dataset

    def read_as(self, schema: Schema) -> Dataset:
        if not isinstance(schema.task, Classification):
            raise MlptoolError(f"{self.folder}: these images have classes, and the model predicts amounts")
        paths, names, notes = self._distinct_files()
        y = labels.known(schema, *labels.distinct(names), lambda row: str(paths[row]))
        limits.check_samples(self.folder, len(paths), schema.sample_length, 1)
        x = np.array([image_features(read_grey(path, path), schema) for path in paths])
        return Dataset(x, y, sample_format=schema.form, notes=notes, provenance=Provenance.of_files(paths))

    def _distinct_files(self) -> tuple[list[Path], list[str], tuple[str, ...]]:
        """The paths, their labels, and all the notes."""
        paths, names = [path for path, _ in self.files], [name for _, name in self.files]
        if self.numbered:
            return paths, names, self.notes
        contents = ((name, hashlib.sha256(path.read_bytes()).digest()) for path, name in self.files)
        places, notes = first_of_each(paths, contents)
        return [paths[place] for place in places], [names[place] for place in places], (*self.notes, *notes)


def image_features(grey: Array, schema: Schema) -> Array:
    """One row of raw features, made as the training images' were."""
    form = schema.form
    if form.image_shape is None:
        if schema.picture_shape is None:
            raise MlptoolError("the model was not trained on images; give it a table")
        low, high = schema.span
        return (low + (high - low) * resize(grey, schema.picture_shape)).ravel()
    shape = form.image_shape
    if form.ink:
        return prepare(grey, form.ink, form.source_shape or shape, shape, form.pixel_max)
    return _bytes(resize(grey, shape), form.pixel_max).ravel()


def picture_features(grey: Array, schema: Schema, name: object) -> Array:
    """For recall, where a blank picture deserves no answer."""
    features = image_features(grey, schema)
    if schema.form.ink and not features.any():
        raise BlankImageError(f"{name}: the image is blank")
    return features


def _bytes(shades: Array, pixel_max: int) -> Array:
    return np.asarray(np.rint(shades * pixel_max), np.uint8)


def _read_one_size(paths: list[Path], shape: Shape, strict: bool, keep: bool) -> Array | None:
    """The stack, in bytes, if it is to be kept and all have one size."""
    if not (keep or strict):
        return None
    images = np.empty((len(paths) if keep else 0, *shape), np.uint8)
    for index, path in enumerate(paths):
        grey = read_grey(path, path)
        if grey.shape != shape and strict:
            raise MlptoolError(
                f"{path}: is {describe(grey.shape)}, but {paths[0].name} is {describe(shape)}; "
                "correct it, or resize all with --size"
            )
        if grey.shape != shape:
            return None
        if keep:
            images[index] = _bytes(grey, 255)
    return images if keep else None


def _as_they_stand(images: Array, ink: InkStyle | None) -> _Pictures:
    shape, one_bit = (images.shape[1], images.shape[2]), np.isin(images, (0, 255)).all()
    form = SampleFormat(shape, source_shape=shape, pixel_max=1 if one_bit else 255, ink=ink)
    return _Pictures(images // 255 if one_bit else images, form)


def _lifted(images: Array) -> _Pictures | None:
    """The ink of small images, where it is; None if that does not measure as ink."""
    # In so few pixels one figure may fill its border, so the whole set decides which tone is the background.
    greys = images[spread(len(images), _POLLED)] / np.float32(255)
    corners = float(greys[:, :: images.shape[1] - 1, :: images.shape[2] - 1].mean())
    corners_tell = abs(corners - 0.5) >= 0.25 and np.ptp(greys) >= 0.9
    dark = corners > 0.5 if corners_tell else sum(map(is_dark_ink, greys)) > len(greys) / 2
    inks = np.array([_bytes(lift(image / np.float32(255), dark), 255) for image in images])
    style = measure_style(inks, 255, dark)
    return _as_they_stand(inks, style) if style else None


def _resized_and_framed(
    source: Path, paths: list[Path], size: Shape | None, first_shape: Shape, try_ink: bool
) -> tuple[_Pictures, _Pictures | None]:
    """Large or mixed images, each shrunk as a whole; and, if they may be ink, each figure cropped and centred."""
    whole, frame = size or within(first_shape, _DEFAULT_SIDE), size or (_DEFAULT_SIDE, _DEFAULT_SIDE)
    limits.check_samples(source, len(paths), frame[0] * frame[1], 1)
    plain, inks = np.zeros((len(paths), *whole), np.uint8), np.zeros((len(paths), *frame), np.uint8)
    style = plain_style(frame)
    framing = framing_for(style, frame, frame, 255)
    for place, path in enumerate(paths):
        grey = read_grey(path, path)
        plain[place] = _bytes(resize(grey, whole), 255)
        if try_ink and (ink := lift(grey, is_dark_ink(grey))).any():
            inks[place] = reframe(ink, framing).reshape(frame)
    framed = _Pictures(inks, SampleFormat(frame, source_shape=frame, ink=style)) if try_ink else None
    return _Pictures(plain, SampleFormat(whole, source_shape=whole)), framed


@dataclass(frozen=True)
class ReadableImages(Source):
    """The files are only tried one by one once one has failed, so a sound folder is decoded no more often."""

    images: ImageSource

    def read(self, options: ReadOptions) -> Dataset:
        return self._from_readable(lambda images: images.read(options))

    def read_as(self, schema: Schema) -> Dataset:
        return self._from_readable(lambda images: images.read_as(schema))

    def _from_readable(self, read: Callable[[ImageSource], Dataset]) -> Dataset:
        try:
            return read(self.images)
        except UnreadableImageError:
            good, bad = [], []
            for path, label in self.images.files:
                try:
                    read_grey(path, path)
                    good.append((path, label))
                except UnreadableImageError:
                    bad.append(path)
            if len(bad) >= len(good) or {label for _, label in good} != {label for _, label in self.images.files}:
                raise  # it is no folder of good ones, or a whole class would be lost
        notes = (*self.images.notes, *left_out(bad, "that cannot be read as a picture"))
        return read(replace(self.images, files=good, notes=notes))
