"""Whether a set of pictures is ink on a background, what that ink looks like, and making a new picture match it.

Of ink only the figure matters, so its background, its darkness and often its place are taken away. Heat maps,
clothes and textures must keep all three. The look of the pictures decides, and where that leaves doubt, a trial does.
"""

from dataclasses import replace

import numpy as np

from mlptool_trainer.arrays import Array, spread
from mlptool_trainer.data.images.ink import (
    border_of,
    connected_parts,
    is_dark_ink,
    lift,
    main_figure,
    one_bit,
    shrunk,
    widen,
)
from mlptool_trainer.data.images.pixels import Shape, resize
from mlptool_trainer.features.framing import Framing
from mlptool_trainer.model.ink_framing import framing_for, is_framed
from mlptool_trainer.model.sample_format import InkStyle, Spread

LOOKED_AT = 40  # pictures of a set
_MOST = 0.8  # of them

_FAINT, _FULL = 0.15, 0.7  # shades, from 0 for the background to 1 for a picture's strongest mark
_LEAST_FULLNESS = 0.58  # the mean shade of the ink, weighted by itself: 0.5 in a glow, 0.7 to 0.9 in handwriting
_MOST_SHADING = 0.18  # the share of the marks that are half tones away from any edge: under 0.1 in handwriting
_COARSE_SIDE = 20  # pixels, at which a blurred edge is an edge again
_STROKE = 3.5  # a mark's length over its width: 2 for a blot, 5 for a digit in 8x8 pixels, and 40 for one on paper
_TRIED = 600  # pictures
_STANDARD_ERRORS = 2.5

_MEASURED = 2000  # images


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


def measure_style(images: Array, pixel_max: int, dark: bool) -> InkStyle | None:
    """None unless the images are ink on a background of zeros."""
    inks = images[:: -(-len(images) // _MEASURED)] / np.float32(pixel_max)
    inks = inks[inks.max(axis=(1, 2)) > 0]
    if len(inks) == 0 or min(images.shape[1:]) < 3 or np.mean(np.mean(inks == 0, axis=(1, 2)) >= 0.2) < 0.9:
        return None
    if np.percentile(inks.max(axis=(1, 2)), 10) < 0.5:
        return None  # brightness means something here
    heights, widths, strokes, rows, columns = _measures(inks)
    # Among thousands, the thinnest few are outliers that a network has not learned.
    thinnest = np.percentile(strokes, 1) if len(strokes) >= 1000 else strokes.min()
    return InkStyle(
        dark=dark,
        border=float(border_of(inks).mean(axis=1).max()),
        height=float(np.median(heights)),
        width=float(np.percentile(widths, 90)),
        extent=_spread(np.maximum(heights, widths)),
        stroke=replace(_spread(strokes), low=float(thinnest)),
        row=_spread(rows),
        column=_spread(columns),
        slant=Spread(*map(float, np.percentile(_slant(inks), (15, 50, 85)))),
        usual_width=float(np.median(widths)),
    )


def plain_style(shape: Shape) -> InkStyle:
    """For training pictures that come in no frame of their own: upright in the middle, in a bold pen."""
    height, width = 0.8 * shape[0], 0.8 * shape[1]
    stroke, row, column = max(0.1 * min(shape), 1.2), shape[0] / 2, shape[1] / 2
    extent, pen, middle_row, middle_column = (
        Spread(value, value, value) for value in (max(height, width), stroke, row, column)
    )
    return InkStyle(True, 0.0, height, width, extent, pen, middle_row, middle_column, Spread(-1.0, 0.0, 1.0))


def prepare(grey: Array, style: InkStyle, shape: Shape, final_shape: Shape, pixel_max: int) -> Array:
    """A row of pixels, all zeros if blank. The style was measured at `shape`; the network sees `final_shape`."""
    same_size = grey.shape == shape
    dark = is_dark_ink(grey)
    if same_size and dark != style.dark and np.ptp(grey) > 0:
        # A small bitmap's figure may fill its border, if the training images' did.
        as_trained = (grey - grey.min()) / np.ptp(grey)
        if border_of(1 - as_trained if style.dark else as_trained).mean() <= style.border + 0.1 and style.border > 0.3:
            dark = style.dark
    ink = lift(grey, dark)
    if not ink.any() or (grey.shape in (shape, final_shape) and _is_prepared(ink, style, shape)):
        return np.asarray(np.rint(resize(ink, final_shape) * pixel_max), np.uint8).ravel()
    return reframe(ink, framing_for(style, shape, final_shape, pixel_max))


def reframe(ink: Array, framing: Framing) -> Array:
    """What a board makes of the same figure on its screen."""
    pixels = framing.from_bitmap(one_bit(main_figure(ink) if framing.crops else ink, 2 * framing.detail))
    return np.zeros(framing.rows * framing.columns, np.uint8) if pixels is None else pixels


def _is_prepared(ink: Array, style: InkStyle, shape: Shape) -> bool:
    """Whether a picture of the training size, or of the network's, could be one of the training images."""
    if not is_framed(style, shape):
        return True
    height, width, stroke, row, column = (float(measure) for measure in _measures(ink))
    down, across = shape[0] / ink.shape[0], shape[1] / ink.shape[1]
    # Resizing has blurred the figure's edges by up to a pixel, and its strokes past measuring.
    extent, blur = max(height * down, width * across), 0 if ink.shape == shape else 1.5 * max(down, across)
    is_centred = all(
        spread.low - pixel / 2 <= centre * pixel <= spread.high + pixel / 2
        for centre, pixel, spread in ((row, down, style.row), (column, across, style.column))
    )
    has_the_size = style.extent.low - blur <= extent <= style.extent.high + blur
    return is_centred and has_the_size and bool(blur or stroke in style.stroke)


def _measures(inks: Array) -> tuple[Array, Array, Array, Array, Array]:
    """Height, width, stroke width, and the centre's row and column, of one image or each of a stack."""
    mass = inks.sum(axis=(-2, -1))
    solid = inks >= 0.3 * inks.max(axis=(-2, -1), keepdims=True)
    height, width = (
        lines.shape[-1] - lines.argmax(axis=-1) - lines[..., ::-1].argmax(axis=-1)
        for lines in (solid.any(axis=-1), solid.any(axis=-2))
    )
    row, column = (inks.sum(axis=axis) @ (np.arange(inks.shape[-3 - axis]) + 0.5) / mass for axis in (-1, -2))
    return height, width, stroke_width(inks), row, column


def stroke_width(inks: Array) -> Array:
    """A stroke's area is its width times half its outline."""
    padded = np.pad(inks, [(0, 0)] * (inks.ndim - 2) + [(1, 1), (1, 1)])
    outline = np.hypot(np.diff(padded, axis=-1)[..., :-1, :], np.diff(padded, axis=-2)[..., :-1]).sum(axis=(-2, -1))
    return np.asarray(2 * inks.sum(axis=(-2, -1)) / outline)


def _slant(inks: Array) -> Array:
    """How far the ink moves to the right for each row down."""
    rows, columns = np.ix_(*(np.arange(side, dtype=np.float32) for side in inks.shape[-2:]))

    def mean(values: Array) -> Array:
        return np.asarray((inks * values).sum(axis=(-2, -1)) / inks.sum(axis=(-2, -1)))

    return np.asarray((mean(rows * columns) - mean(rows) * mean(columns)) / (mean(rows * rows) - mean(rows) ** 2 + 0.1))


def _spread(values: Array) -> Spread:
    return Spread(float(values.min()), float(np.median(values)), float(values.max()))
