"""The report's pictures of signals: a few windows of each class, and the features that the board makes of them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mlptool.pages.pictures import png_address
from mlptool.pages.report_features import FeatureGroup, feature_groups
from mlptool_trainer.arrays import Array, spread
from mlptool_trainer.features.front_end import FrontEnd
from mlptool_trainer.model.float_model import Model
from mlptool_trainer.model.task import Regression

MOST_LABELS = 40
EXAMPLES = 3  # of each label
MOST_CHANNELS = 6
WIDTH, LANE = 200, 24  # of a window's picture, which has a lane for each channel
FULL_HEIGHT = 48  # of one with a single channel, and the side of a drawing
MEASURED = 200  # samples of each label, for the features' means
STRONGEST_DEVIATION = 2  # gets the full colour
ABOVE, BELOW = (224, 92, 48), (48, 120, 230)


class SignalRow(NamedTuple):
    label: str
    windows: list[list[str]]  # the points of each channel's line
    features: str | None  # the address of a picture, with a pixel for each


@dataclass(frozen=True)
class SignalView:
    title: str
    remark: str
    size: tuple[int, int]  # of each window's picture
    channels: list[str]  # with their ranges
    rows: list[SignalRow]
    left_out: int  # labels
    groups: list[FeatureGroup]
    feature_remark: str


def signal_view(model: Model, x: Array, y: Array) -> SignalView | None:
    form, front_end = model.sample_format, model.front_end
    channels = front_end.channels if front_end else model.sample_length // form.window
    length = model.sample_length // channels
    if length == 1:
        return None
    y = np.full(len(x), "all samples") if isinstance(model.task, Regression) else y
    labels = np.unique(y)
    groups = [np.flatnonzero(y == label) for label in labels[:MOST_LABELS]]
    shown = [x[rows[spread(len(rows), EXAMPLES)]].reshape(-1, length, channels).astype(float) for rows in groups]
    names = list(form.columns or ["sound" if form.is_sound else f"channel {each + 1}" for each in range(channels)])
    if form.is_drawing:
        title, remark = "Example drawings", "Each is the pen's path, with y rising upward."
        size, legend = (FULL_HEIGHT, FULL_HEIGHT), []
        pictures = [[[pen_path(drawing)] for drawing in drawings] for drawings in shown]
    else:
        duration = f", or {length / form.rate:.3g} s" if form.rate else ""
        others = f" The first {MOST_CHANNELS} of {channels} channels are shown." if channels > MOST_CHANNELS else ""
        title = "Example windows"
        remark = f"Each is {length:,} readings{duration}. A channel has the same scale in all of them.{others}"
        readings = np.concatenate(shown)[..., :MOST_CHANNELS]
        low, high = readings.min(axis=(0, 1)), readings.max(axis=(0, 1))
        legend = [f"{name}: {a:,.5g} to {b:,.5g}" for name, a, b in zip(names, low, high, strict=False)]
        size = WIDTH, max(LANE * len(low), FULL_HEIGHT)
        pictures = [[lanes(window, low, high, size[1]) for window in windows] for windows in shown]
    strips = _feature_strips(front_end, x, groups) if front_end else [None] * len(groups)
    rows = [SignalRow(*row) for row in zip(map(str, labels), pictures, strips, strict=False)]
    branches = front_end.stage.branches if front_end else ()
    named = [group for branch in branches for group in feature_groups(branch, names, form.rate)]
    features = f"The board computes {front_end.description}. {model.feature_choice}" if front_end else ""
    return SignalView(title, remark, size, legend, rows, len(labels) - len(rows), named, features)


def lanes(window: Array, low: Array, high: Array, height: int) -> list[str]:
    lines, lane = [], height / len(low)
    for channel, (bottom, top) in enumerate(zip(low, high, strict=True)):
        values = window[:, channel]
        if len(values) > WIDTH:  # the lowest and highest of each stretch, so that no peak is lost
            starts = np.linspace(0, len(values), WIDTH // 2, endpoint=False).astype(int)
            values = np.column_stack([np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)]).ravel()
        shares = (values - bottom) / (top - bottom) if top > bottom else np.full(len(values), 0.5)
        lines.append(_points(np.linspace(0, WIDTH, len(values)), lane * (channel + 1 - shares)))
    return lines


def pen_path(drawing: Array) -> str:
    centred = drawing - (drawing.min(axis=0) + drawing.max(axis=0)) / 2
    across, up = (centred / (np.ptp(drawing, axis=0).max() or 1)).T
    return _points(FULL_HEIGHT * (0.5 + across), FULL_HEIGHT * (0.5 - up))


def _points(across: Array, down: Array) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(across, down, strict=True))


def _feature_strips(front_end: FrontEnd, x: Array, groups: list[Array]) -> list[str | None]:
    """Each group's mean of every feature, against that of all groups. A single group shows a row for each sample."""
    features = [front_end.run(x[rows[spread(len(rows), MEASURED)]]) for rows in groups]
    pooled = np.concatenate(features)
    centre, unit = pooled.mean(axis=0), STRONGEST_DEVIATION * np.maximum(pooled.std(axis=0), 1)
    strips: list[str | None] = []
    for own in features:
        shown = own.mean(axis=0, keepdims=True) if len(groups) > 1 else own[spread(len(own), LANE)]
        strengths = ((shown - centre) / unit).clip(-1, 1)[..., None]
        pixels = np.concatenate([np.where(strengths > 0, ABOVE, BELOW), 255 * np.abs(strengths)], axis=-1)
        strips.append(png_address(pixels.astype(np.uint8)))
    return strips
