"""From the measures of a model's training images to the integers that frame a new figure like them."""

import math

import numpy as np

from mlptool_trainer.features.framing import ONE, PROBES, SIZE_BITS, Framing
from mlptool_trainer.model.sample_format import InkStyle

_LEAST_DETAIL, _MOST_DETAIL = 40, 80  # cells along a figure
_CELLS_PER_PIXEL = 1.75
_HEAVIEST = 0.5  # a stroke's width over the figure's length
_BLUR = 0.9  # pixels; soft edges make a stroke measure as the hypotenuse of this and its true width
_MOST_ASPECT = 4
_MOST_SLANT = 0.6  # if the training figures' leans differ by more, lean may be what tells the classes apart
_STRAIGHTENING = 0.8  # only a share, since some of a figure's lean belongs to its shape

# A figure in an even pen is not quite like a scanned one. These corrections were found by trial with three sets of
# digits (docs/pictures.md); figures that were themselves framed for training need none.
_MARGIN = 0.07  # of the height, whose measure takes in the half tones at both ends
_WIDENING = 0.4
_OVERSHOOT = 0.5
_NUDGE_DOWN, _NUDGE_RIGHT = 0.0125, -0.025  # of the height


def is_framed(style: InkStyle, shape: tuple[int, int]) -> bool:
    """If the training figures wandered about, their place may be what tells them apart."""
    return style.row.high - style.row.low < 0.45 * shape[0] and style.column.high - style.column.low < 0.45 * shape[1]


def framing_for(style: InkStyle, shape: tuple[int, int], final_shape: tuple[int, int], pixel_max: int) -> Framing:
    """The style was measured at `shape`; the network sees `final_shape`."""
    down, across = (final / first for final, first in zip(final_shape, shape, strict=True))
    crops, is_measured = is_framed(style, shape), style.row.low < style.row.high
    height = max(style.height, min(style.extent.typical, shape[0]) if style.width <= style.height else 0, 1)
    extent = max(height, style.width) if crops else max(shape)
    stroke = math.sqrt(max(style.stroke.typical**2 - is_measured * _BLUR**2, (style.stroke.typical / 2) ** 2))
    weight = min(stroke / extent, _HEAVIEST)
    detail = int(np.clip(_CELLS_PER_PIXEL * extent * max(down, across), _LEAST_DETAIL, _MOST_DETAIL))
    room = is_measured * float(np.clip((shape[0] / height - 1) / _MARGIN, 0, 1))  # none if figures fill their frame
    shrink = 1 - room * _MARGIN

    def in_probes(pixels: float) -> int:
        return round(float(np.clip(pixels, 1, max(final_shape))) * (PROBES << SIZE_BITS))

    return Framing(
        *final_shape,
        pixel_max,
        detail,
        side=8 * math.ceil((detail * (1 + weight) + 1) / 8),
        weight=round(weight * ONE),
        crops=crops,
        height=in_probes(shrink * height * down),
        widest=in_probes(style.width * down),
        usual_width=in_probes(shrink * (style.usual_width or style.width) * down),
        widening=round(_WIDENING * ONE) if style.usual_width else 0,
        aspect=round(float(np.clip(down / across, 1 / _MOST_ASPECT, _MOST_ASPECT)) * ONE),
        centre_row=in_probes((style.row.typical + room * _NUDGE_DOWN * height) * down),
        centre_column=in_probes((style.column.typical + room * _NUDGE_RIGHT * height) * across),
        overshoot=round(is_measured * _OVERSHOOT * ONE),
        usual_lean=round(float(np.clip(style.slant.typical, -1, 1)) * ONE),
        straightening=round(_STRAIGHTENING * ONE) if style.slant.high - style.slant.low < _MOST_SLANT else 0,
    )
