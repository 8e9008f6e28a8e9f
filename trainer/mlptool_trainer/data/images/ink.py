"""Telling ink from background in one picture. Ink comes out high, and the background exactly zero."""

import numpy as np
from PIL import Image

from mlptool_trainer.arrays import Array
from mlptool_trainer.data.images.image_files import WORKING_SIDE
from mlptool_trainer.data.images.pixels import resize, within

_SMALL_SIDE = 40  # up to here a picture is a finished sample, not a drawing or photograph
_FAINTEST = 0.04
_GRID = 48
_LEAST_INK = 0.43  # of a full stroke's shade; under half, so that the faint parts of a stroke do not break it
_DARKEST_PRINT = 0.35  # the share of the paper's light that a ruled line may take; a pen takes over half
_ACROSS = 0.95  # of a picture


def border_of(images: Array) -> Array:
    edges = images[..., 0, :], images[..., -1, :], images[..., 1:-1, 0], images[..., 1:-1, -1]
    return np.concatenate(edges, axis=-1)


def is_dark_ink(grey: Array) -> bool:
    if has_flat_background(grey):
        return bool(np.median(border_of(grey)) > (grey.min() + grey.max()) / 2)
    if _is_sheet_on_table(coarse := shrunk(grey)):
        return bool(np.median(border_of(coarse)) < coarse.mean())
    # Under uneven light, ink is what departs furthest from the tone around it. A median follows a shadow's edge,
    # but not the paper's corners, so only what departs from the medians along its row and its column too counts.
    coarse = resize(grey, (_GRID, _GRID))
    departures = []
    for window in ((15, 15), (1, 15), (15, 1)):
        padded = np.pad(coarse, [(side // 2, side // 2) for side in window], mode="edge")
        departures.append(coarse - np.median(np.lib.stride_tricks.sliding_window_view(padded, window), axis=(2, 3)))
    around, along_row, along_column = departures
    return bool(np.sum(around * np.abs(around) * (np.abs(along_row) + np.abs(along_column))) < 0)


def lift(grey: Array, dark: bool) -> Array:
    """The ink, from 0 to 1. A clean picture keeps its shades, and a blank one gives all zeros."""
    light = 1 - grey if dark else grey
    floor = light.min()
    small = max(light.shape) <= _SMALL_SIDE
    if np.mean(light == floor) >= (0.05 if small and floor == 0 else 0.25) or np.all(
        (light == floor) | (light == light.max())
    ):
        peak = light.max() - floor
        if peak < _FAINTEST or _is_bare_paper(light - floor, 1 - floor):
            return np.zeros_like(light)
        ink = light - floor
        faint = (ink > 0) & (ink < 0.15 * peak)
        if faint.mean() > 0.05 and np.mean(faint & (widen(ink, 1, 1) < 0.15 * peak)) > 0.05:
            ink[faint] = 0  # far from any stroke they are no soft edges, but the ripples of a JPEG
        return np.asarray(ink if floor == 0 and peak > 0.75 else ink / peak)

    marks = light if small else _smoothed(light)
    if has_flat_background(light):
        paper = np.median(border_of(light))
        marks, level, blackest = marks - paper, 0.0, float(1 - paper)
    else:
        paper = _background(light, 10)
        marks = (marks - paper) / np.maximum(1 - paper, 0.25)  # a shadow dims ink and paper alike
        level, blackest = float(np.median(marks)), 1.0
    noise = float(np.median(np.abs(border_of(marks) - level)))
    peak = float(marks.max() - level)
    if peak < max(_FAINTEST, 9 * noise) or _is_bare_paper(marks - level, blackest):
        return np.zeros_like(light)
    # The ink's own level is that of its darker half. Ruled lines and smudges stay under a third of it.
    peak = peak if small else float(np.percentile(marks[marks > level + peak / 2], 75) - level)
    low, high = (max(0.12 * peak, 4 * noise), peak) if small else (max(0.36 * peak, 5 * noise), 0.7 * peak)
    return np.asarray(((marks - level - low) / max(high - low, 0.1 * peak)).clip(0, 1), np.float32)


def _is_bare_paper(marks: Array, blackest: float) -> bool:
    """All marks are faint beside the `blackest` that there could be, and reach across, as grain and ruled lines do.

    A faint figure with a margin around it is writing, as from a hard pencil."""
    if max(marks.shape) <= _SMALL_SIDE or marks.max() > _DARKEST_PRINT * blackest:
        return False
    is_strong = marks > marks.max() / 3
    return any(np.ptp(np.flatnonzero(is_strong.any(axis))) > _ACROSS * marks.shape[1 - axis] for axis in (0, 1))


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
    parts = sorted(connected_parts(mass > 0), key=lambda part: -_weight(part, mass))
    main, keep = parts[0], np.zeros(mass.shape, bool)
    size = np.ptp(main, axis=0).max() + 1
    for part in parts:
        gap = np.maximum(part.min(axis=0) - main.max(axis=0), main.min(axis=0) - part.max(axis=0)).max()
        share = _weight(part, mass) / _weight(main, mass)
        keep[tuple(part.T)] = share > 0.3 or (gap <= 1 + 0.3 * size and share > 0.04) or gap <= 2
    return np.asarray(ink * keep.repeat(cell, axis=0).repeat(cell, axis=1)[: ink.shape[0], : ink.shape[1]])


def one_bit(ink: Array, least_length: int) -> Array:
    """True for ink. The half tones of a small figure say where its edges lie, so it is enlarged first."""
    full = np.percentile(ink[ink > 0], 90)  # a hairline is full ink too
    length = max(np.ptp(np.flatnonzero(ink.any(axis=axis))) + 1 for axis in (0, 1))
    factor = min(-(-least_length // length), WORKING_SIDE // max(ink.shape))
    if factor > 1 and np.any((ink > 0) & (ink < ink.max())):
        size = factor * ink.shape[1], factor * ink.shape[0]
        ink = np.asarray(Image.fromarray(ink.astype(np.float32)).resize(size, Image.Resampling.BILINEAR))
    return np.asarray(ink >= _LEAST_INK * min(full, ink.max()))


def _weight(part: Array, mass: Array) -> float:
    centre = part.mean(axis=0) / np.maximum(np.array(mass.shape) - 1, 1)
    at_edge = part.min() == 0 or np.any(part.max(axis=0) == np.array(mass.shape) - 1)
    return float(mass[tuple(part.T)].sum()) * (0.02 if at_edge and np.abs(centre - 0.5).max() > 0.35 else 1)


def connected_parts(filled: Array) -> list[Array]:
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


def has_flat_background(grey: Array) -> bool:
    if max(grey.shape) <= _SMALL_SIDE:
        return True
    border = border_of(grey)
    even = np.abs(border - np.median(border)) <= 0.06 * np.ptp(grey)
    two_tones = np.mean((grey == grey.min()) | (grey == grey.max())) > 0.7
    return bool(even.mean() >= 0.95 or two_tones) and not _is_sheet_on_table(shrunk(grey))


def _is_sheet_on_table(grey: Array) -> bool:
    """What stands out from the border is a broad sheet with marks on it, not a figure."""
    standing_out = np.abs(grey - np.median(border_of(grey)))
    figure = (standing_out > 0.4 * standing_out.max()).astype(np.float32)
    sheet = 1 - _background(1 - figure, 16)
    broad = _background(sheet, 5)
    marks = np.sum(broad * (1 - figure))
    return bool(broad.sum() > 0.8 * sheet.sum() and 0.002 * broad.sum() < marks < 0.2 * broad.sum())


def shrunk(grey: Array, longest: int = 128) -> Array:
    return resize(grey, within(grey.shape, longest))


def _background(light: Array, fineness: int) -> Array:
    """What is left when every light mark narrower than 2/`fineness` of the picture is removed."""
    reach = max(min(light.shape) // fineness, 2)
    extended = np.pad(_smoothed(light), reach, mode="edge")  # so that a strip of table along the edge is wide
    return widen(-widen(-extended, reach, reach), reach, reach)[reach:-reach, reach:-reach]


def _smoothed(image: Array) -> Array:
    padded = np.pad(image, 1, mode="edge")
    rows = padded[:-2] + 2 * padded[1:-1] + padded[2:]
    return np.asarray((rows[:, :-2] + 2 * rows[:, 1:-1] + rows[:, 2:]) / 16)
