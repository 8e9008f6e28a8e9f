"""The report's pictures of single samples, with their names: the misread and the doubtful ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mlptool.pages.pictures import picture_shape, png_address, shades
from mlptool.pages.report_signals import FULL_HEIGHT, MOST_CHANNELS, WIDTH, lanes, pen_path
from mlptool.workflows.shared.scoring import Samples, mistakes
from mlptool_trainer.arrays import Array
from mlptool_trainer.data.damage import Doubt
from mlptool_trainer.data.dataset import Place
from mlptool_trainer.model.float_model import Model

MOST_SHOWN = 44


class Exhibit(NamedTuple):
    name: str
    label: str
    link: str  # the words between the label and the verdict
    verdict: str
    address: str | None  # of an image
    lines: list[str]  # or else the points of each line; a table's row has neither


@dataclass(frozen=True)
class Gallery:
    key: str
    title: str
    remark: str
    exhibits: list[Exhibit]
    size: tuple[int, int]  # of the lines' picture


def galleries(model: Model, samples: Samples, outputs: Array, doubts: Sequence[tuple[Doubt, Array]]) -> list[Gallery]:
    wrong = mistakes(model.task, samples, outputs)
    misread = [
        Exhibit(short_name(each, each.label), each.label, " as ", each.answer, *_picture(model, samples.x[row]))
        for row, each in list(wrong.items())[:MOST_SHOWN]
    ]
    doubtful = [
        Exhibit(
            short_name(each, each.label),
            each.label or "",
            ", probably " if each.likely else ", ",
            each.likely or each.reason,
            *_picture(model, x),
        )
        for each, x in doubts
    ]
    size = FULL_HEIGHT if model.sample_format.is_drawing else WIDTH, FULL_HEIGHT
    counts = f"{len(misread)} of {len(wrong):,}, the most confident mistakes first."
    advice = (
        "Training used them as they are. Check each, and move or delete it. mlptool train --verbose lists them all."
    )
    found = [
        Gallery("misread", "Misread samples", counts, misread, size),
        Gallery("doubtful", "Doubtful training data", advice, doubtful, size),
    ]
    return [each for each in found if each.exhibits]


def short_name(place: Place, label: str | None) -> str:
    """With the folder of its class, but not where on the disk that lies."""
    file = place.file
    is_own = not file.is_absolute() and ".." not in file.parts
    kept = 1 + (file.parent.name == label)
    return str(replace(place, file=file if is_own else Path(*file.parts[1:][-kept:])))


def _picture(model: Model, sample: Array) -> tuple[str | None, list[str]]:
    """Signals have the range of the training data, so that a silent or a clipped one looks so."""
    form = model.sample_format
    if shape := picture_shape(model):
        return png_address(shades(model, sample).reshape(shape)), []
    if form.window == 1:
        return None, []
    window = sample.reshape(form.window, -1).astype(float)
    if form.is_drawing:
        return None, [pen_path(window)]
    low, high = (ends.reshape(window.shape)[:, :MOST_CHANNELS] for ends in model.raw_range)
    low, high = low.min(axis=0), high.max(axis=0)
    return None, lanes(np.clip(window[:, :MOST_CHANNELS], low, high), low, high, FULL_HEIGHT)
