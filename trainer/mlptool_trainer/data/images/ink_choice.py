"""Whether a set of pictures is ink on a background.

Of ink only the figure matters, so its background, its darkness and often its place are taken away. Heat maps,
clothes and textures must keep all three. The look of the pictures decides, and where that leaves doubt, a trial does.
"""

import numpy as np

from mlptool_trainer.arrays import Array, spread
from mlptool_trainer.data.images.ink import (
    connected_parts,
    is_dark_ink,
    lift,
    shrunk,
    widen,
)
from mlptool_trainer.data.images.ink_style import stroke_width

LOOKED_AT = 40  # pictures of a set
_MOST = 0.8  # of them

_FAINT, _FULL = 0.15, 0.7  # shades, from 0 for the background to 1 for a picture's strongest mark
_LEAST_FULLNESS = 0.58  # the mean shade of the ink, weighted by itself: 0.5 in a glow, 0.7 to 0.9 in handwriting
_MOST_SHADING = 0.18  # the share of the marks that are half tones away from any edge: under 0.1 in handwriting
_COARSE_SIDE = 20  # pixels, at which a blurred edge is an edge again
_STROKE = 3.5  # a mark's length over its width: 2 for a blot, 5 for a digit in 8x8 pixels, and 40 for one on paper
_TRIED = 600  # pictures
_STANDARD_ERRORS = 2.5


def may_be_ink(greys: list[Array]) -> bool:
    marked = [grey for grey in greys if np.ptp(grey) > 0]
    if sum(map(_has_plain_background, marked)) < _MOST * len(marked):
        return False
    return not _are_shaded([lift(grey, is_dark_ink(grey)) for grey in marked])


def is_likely_ink(greys: list[Array]) -> bool:
    """Strokes are, and so is whatever has only two tones."""
    has_two_tones = all(len(np.unique(grey)) <= 2 for grey in greys)
    return has_two_tones or _are_strokes([lift(grey, is_dark_ink(grey)) for grey in greys])


def is_lifted_ink(pictures: list[Array]) -> bool:
    """For pictures that will not be changed, so that ink must be high and the background zero already."""
    return not _are_shaded(pictures) and _are_strokes(pictures)


def ink_does_better(inks: Array, plain: Array, y: Array, when_even: bool) -> bool:
    """Tries both readings of the pictures with a nearest-neighbour classifier."""
    rows = spread(len(y), _TRIED)
    right_as_ink, right_as_plain = (y[rows][_nearest_others(pictures[rows])] == y[rows] for pictures in (inks, plain))
    wins, losses = np.sum(right_as_ink & ~right_as_plain), np.sum(right_as_plain & ~right_as_ink)
    return bool(wins > losses) if abs(wins - losses) > _STANDARD_ERRORS * np.sqrt(wins + losses) else when_even


def _nearest_others(pictures: Array) -> Array:
    rows = pictures.reshape(len(pictures), -1).astype(np.float64)
    products = rows @ rows.T
    distances = products.diagonal() - 2 * products  # squared, and without the term that is the same along a row
    np.fill_diagonal(distances, np.inf)
    return np.asarray(distances.argmin(axis=1))


def _has_plain_background(grey: Array) -> bool:
    """Much of the picture is an even background, and the marks stand well clear of it."""
    ink = lift(grey, is_dark_ink(grey))
    background = ink == 0
    if background.all() or background.mean() < 0.2 or min(grey.shape) < 3:
        return False
    contrast = np.abs(np.median(grey[ink > 0.5]) - np.median(grey[background]))
    grain = np.abs(np.diff(grey))[background[:, 1:] & background[:, :-1]]
    return bool(contrast > 0.1 and (grain.size == 0 or grain.mean() < 0.08 * contrast))


def _are_shaded(inks: list[Array]) -> bool:
    """Ink is there or not, with half tones only along its edges."""
    shares, fullness = [], []
    for picture in (picture / picture.max() for picture in inks if picture.any()):
        fullness.append(np.sum(picture**2) / picture.sum())
        coarse = shrunk(picture, _COARSE_SIDE)
        is_marked, is_full = (coarse > shade * coarse.max() for shade in (_FAINT, _FULL))
        is_inside = ~widen(np.pad(~is_marked, 1, constant_values=True), 1, 1)[1:-1, 1:-1]
        shares.append(np.sum(is_inside & ~is_full) / is_marked.sum())
    return bool(shares) and bool(np.mean(shares) > _MOST_SHADING or np.mean(fullness) < _LEAST_FULLNESS)


def _are_strokes(inks: list[Array]) -> bool:
    """Whether the longest mark in a typical picture is slender."""
    ratios = []
    for picture in (shrunk(picture, 3 * _COARSE_SIDE) for picture in inks if picture.any()):
        shades = picture / picture.max()
        length = max(np.ptp(part, axis=0).max() + 1 for part in connected_parts(shades > 2 * _FAINT))
        ratios.append(length / stroke_width(shades))
    return bool(ratios) and bool(np.median(ratios) >= _STROKE)
