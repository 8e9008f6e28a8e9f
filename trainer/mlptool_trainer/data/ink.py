"""Telling ink from background in one picture. Ink comes out high, and the background exactly zero."""

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.data.pixels import resize

SMALL_SIDE = 40  # up to here a picture is a finished sample, not a drawing or photograph
_FAINTEST = 0.04
_GRID = 48


def border_of(images: Array) -> Array:
    edges = images[..., 0, :], images[..., -1, :], images[..., 1:-1, 0], images[..., 1:-1, -1]
    return np.concatenate(edges, axis=-1)


def is_dark_ink(grey: Array) -> bool:
    if _has_flat_background(grey):
        return bool(np.median(border_of(grey)) > (grey.min() + grey.max()) / 2)
    # Under uneven light: ink is the narrow marks, which one filter fills in if dark and the other if light.
    coarse = grey[:: max(grey.shape[0] // 200, 1), :: max(grey.shape[1] // 200, 1)]
    padded = np.pad(resize(coarse, (24, 24)), 6, mode="reflect")
    local = np.median(np.lib.stride_tricks.sliding_window_view(padded, (13, 13)), axis=(2, 3))
    return bool(np.sum((coarse - resize(local, coarse.shape)) ** 3) < 0)


def lift(grey: Array, dark: bool) -> Array:
    """The ink, from 0 to 1. A clean picture keeps its shades, and a blank one gives all zeros."""
    light = 1 - grey if dark else grey
    floor = light.min()
    if (
        np.mean(light == floor) >= 0.25
        or np.mean(border_of(light) == floor) >= 0.75
        or len(np.unique(light[:16, :16])) == 2
        and light.size <= 256
    ):
        peak = light.max() - floor
        if peak < _FAINTEST:
            return np.zeros_like(light)
        ink = light - floor
        return np.asarray(ink if floor == 0 and peak > 0.75 else ink / peak)

    small = max(light.shape) <= SMALL_SIDE
    marks = light - (np.median(border_of(light)) if _has_flat_background(light) else _background(light))
    marks = marks if small else _smoothed(marks)
    level = 0 if _has_flat_background(light) else np.median(marks)
    noise = float(np.median(np.abs(border_of(marks) - level)))
    peak = float(marks.max() - level)
    if peak < max(_FAINTEST, 9 * noise):
        return np.zeros_like(light)
    # The ink's own level is that of its darker half. Ruled lines and smudges stay under a third of it.
    peak = peak if small else float(np.percentile(marks[marks > level + peak / 2], 75) - level)
    low, high = (max(0.12 * peak, 4 * noise), peak) if small else (max(0.36 * peak, 5 * noise), 0.7 * peak)
    return np.asarray(((marks - level - low) / max(high - low, 0.1 * peak)).clip(0, 1), np.float32)


def widen(ink: Array, before: int, after: int) -> Array:
    """The highest value within a square around each pixel."""
    for _ in range(2):
        ink = np.pad(ink, ((before, after), (0, 0)), mode="edge")
        covered = 1
        while covered <= before + after:
            shift = min(covered, before + after + 1 - covered)
            ink, covered = np.maximum(ink[shift:], ink[:-shift]), covered + shift
        ink = ink.T
    return ink


def main_figure(ink: Array) -> Array:
    """Without specks, and without what reaches in from the edge: neighbours, the paper's edge, ruled lines."""
    cell = -(-max(ink.shape) // _GRID)
    padded = np.pad(ink, [(0, -side % cell) for side in ink.shape])
    mass = padded.reshape(padded.shape[0] // cell, cell, -1, cell).sum(axis=(1, 3))
    parts = sorted(_parts(mass > 0), key=lambda part: -_weight(part, mass))
    main, keep = parts[0], np.zeros(mass.shape, bool)
    size = np.ptp(main, axis=0).max() + 1
    for part in parts:
        gap = np.maximum(part.min(axis=0) - main.max(axis=0), main.min(axis=0) - part.max(axis=0)).max()
        share = _weight(part, mass) / _weight(main, mass)
        keep[tuple(part.T)] = share > 0.3 or (gap <= 1 + 0.3 * size and share > 0.04) or gap <= 2
    return np.asarray(ink * keep.repeat(cell, axis=0).repeat(cell, axis=1)[: ink.shape[0], : ink.shape[1]])


def _weight(part: Array, mass: Array) -> float:
    centre = part.mean(axis=0) / np.maximum(np.array(mass.shape) - 1, 1)
    at_edge = part.min() == 0 or np.any(part.max(axis=0) == np.array(mass.shape) - 1)
    return float(mass[tuple(part.T)].sum()) * (0.02 if at_edge and np.abs(centre - 0.5).max() > 0.35 else 1)


def _parts(filled: Array) -> list[Array]:
    """The cells of each connected part."""
    left = {(int(row), int(column)) for row, column in np.argwhere(filled)}
    parts = []
    while left:
        part = [left.pop()]
        for row, column in part:
            near = left & {(row + down, column + right) for down in (-1, 0, 1) for right in (-1, 0, 1)}
            left -= near
            part += near
        parts.append(np.array(part))
    return parts


def _has_flat_background(grey: Array) -> bool:
    border = border_of(grey)
    even = np.abs(border - np.median(border)) <= 0.06 * np.ptp(grey)
    two_tones = np.mean((grey == grey.min()) | (grey == grey.max())) > 0.7
    return max(grey.shape) <= SMALL_SIDE or bool(even.mean() >= 0.95 or two_tones)


def _background(light: Array) -> Array:
    """What is left when every mark narrower than a fifth of the picture is removed."""
    reach = max(min(light.shape) // 10, 2)
    return widen(-widen(-_smoothed(light), reach, reach), reach, reach)


def _smoothed(image: Array) -> Array:
    padded = np.pad(image, 1, mode="edge")
    rows = padded[:-2] + 2 * padded[1:-1] + padded[2:]
    return np.asarray((rows[:, :-2] + 2 * rows[:, 1:-1] + rows[:, 2:]) / 16)
