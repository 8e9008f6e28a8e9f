"""From a drawing of any size to a network's pixels: the crop, the stroke weight, the straightening and the centring.

The host and every board do this in the same integers; canvas.c.jinja, mlp_canvas.py and mlp_framing.py follow it.
The figure is first copied into a small grid of one-bit cells, so nothing later depends on the drawing's size.
docs/internals/features.md shows that every value stays below 2 ** 30."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mlptool_trainer.arrays import Array

PEN_UP = -32768  # as a point's x, it ends a stroke
LARGEST_CANVAS = 4096  # pixels a side
LARGEST_FRAME = 128  # pixels a side, on a board
PROBES = 4  # along each side of a pixel, whose shade is the share of its probes that hit ink

FRACTION_BITS = 8  # of places in the grid, and of ratios
ONE, HALF = 1 << FRACTION_BITS, 1 << FRACTION_BITS - 1
SCALE_BITS = 16  # of the cells for each pixel of the drawing
SIZE_BITS = 4  # of the fraction of sizes and places in the frame, which count probes
# A cell on the outline adds 1 to its length, or the root of 2 at a corner. These are fifths.
EDGE, CORNER = 5, 7
MOST_LEAN = 154  # 0.6 cells sideways for each row
LEAST_SQUEEZE = 142  # a wide figure gives up height before it is squeezed more than 1.8 times
LEAST_STRETCH = 197  # a narrow one is widened at most 1.3 times, so that a 1 stays a line


class _Axis(NamedTuple):
    """Where the figure lies along the rows or the columns of the grid, with FRACTION_BITS."""

    start: int
    centre: int  # of mass
    end: int

    @property
    def length(self) -> int:
        return self.end - self.start

    def first_probe(self, step: int, probes: int, goal: int) -> int:
        """Puts the centre at `goal`, as far as that leaves all of the figure in the frame."""
        edge = self.centre - (goal * step >> SIZE_BITS)
        return min(max(edge, self.end - probes * step), self.start) + (step >> 1)


@dataclass(frozen=True)
class Framing:
    """To what figures are normalised. Sizes and places are in probes, with SIZE_BITS."""

    rows: int  # of the network's picture
    columns: int
    pixel_max: int
    detail: int  # cells along the figure's longer side
    side: int  # of the grid, a multiple of 8. It leaves room to thicken, and its last row and column stay empty
    weight: int  # a stroke's width over the figure's longer side, with FRACTION_BITS
    crops: bool  # or else the place and the size are kept, and the fields below do not count
    height: int
    widest: int  # widths count probes at the spacing of those in a column
    usual_width: int
    widening: int  # the share of the way to the usual width that a figure is brought, with FRACTION_BITS
    aspect: int  # the probes' distance along a row over that along a column, with FRACTION_BITS
    centre_row: int
    centre_column: int
    overshoot: int  # the share by which a figure's lopsidedness, left or right, is overstated, with FRACTION_BITS
    usual_lean: int  # cells to the right for each row down, with FRACTION_BITS
    straightening: int  # the share of any other lean that is taken away, with FRACTION_BITS

    def from_bitmap(self, ink: Array) -> Array | None:
        """`ink` is true where the pen has been. Returns the pixels, row by row, or None if there is no ink."""
        rows, columns = np.flatnonzero(ink.any(axis=1)), np.flatnonzero(ink.any(axis=0))
        if not len(rows):
            return None
        figure = ink[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1] if self.crops else ink
        scale, cells = self._scale(figure.shape), np.arange(self.side)[:, None]
        # A cell is set if ink touches any of it, so that no hairline is lost.
        edges = [np.arange(length + 1) * scale for length in figure.shape]
        down, across = ((edge[:-1] >> SCALE_BITS <= cells) & (cells <= edge[1:] - 1 >> SCALE_BITS) for edge in edges)
        return self._finished(down.astype(np.float32) @ figure @ across.T > 0, figure.shape)

    def from_points(self, points: Array, shape: tuple[int, int]) -> Array | None:
        """`points` has rows of x and y. One that lies outside the canvas of this `shape` counts as on its edge."""
        is_down = points[:, 0] != PEN_UP
        if not is_down.any():
            return None
        places = points[is_down, ::-1].astype(np.int64).clip(0, np.array(shape) - 1)
        if self.crops:
            places -= places.min(axis=0)
            shape = tuple((places.max(axis=0) + 1).tolist())
        ends = (2 * places + 1) * self._scale(shape) >> SCALE_BITS + 1
        is_joined = np.append(False, is_down[:-1])[is_down]
        starts = np.where(is_joined[:, None], np.roll(ends, 1, axis=0), ends)
        grid = np.zeros((self.side, self.side), bool)
        moves = ends - starts
        lengths = np.maximum(np.abs(moves).max(axis=1, keepdims=True), 1)
        for taken in range(int(lengths.max()) + 1):
            gone = (np.minimum(taken, lengths) * np.abs(moves) + (lengths >> 1)) // lengths
            grid[tuple((starts + np.sign(moves) * gone).T)] = True
        return self._finished(grid, shape)

    def _scale(self, shape: tuple[int, ...]) -> int:
        return (self.detail << SCALE_BITS) // max(shape)

    def _finished(self, grid: Array, shape: tuple[int, ...]) -> Array:
        grid, growth = self._weighted(grid)
        if not self.crops:
            tall, wide = (length * self._scale(shape) >> SCALE_BITS - FRACTION_BITS for length in shape)
            down, across = tall // (PROBES * self.rows), wide // (PROBES * self.columns)
            return self._probed(grid, (growth * ONE + down) >> 1, down, (growth * ONE + across) >> 1, across, 0)
        rows, columns = np.nonzero(grid)
        mass, row_sum, column_sum = len(rows), int(rows.sum()), int(columns.sum())
        shear = self._shear(
            _covariance(int(rows @ columns), row_sum, column_sum, mass),
            _covariance(int(rows @ rows), row_sum, row_sum, mass),
        )
        middle_row, middle_column = (row_sum << FRACTION_BITS) // mass, (column_sum << FRACTION_BITS) // mass
        sheared = columns * ONE - shear * rows
        upright = _Axis(int(rows[0]) * ONE, middle_row + HALF, int(rows[-1]) * ONE + ONE)
        start, end = int(sheared.min()), int(sheared.max()) + ONE
        centre = middle_column - (shear * middle_row >> FRACTION_BITS) + HALF
        level = _Axis(start, centre + ((centre - (start + end >> 1)) * self.overshoot >> FRACTION_BITS), end)
        down, across = self._steps(upright.length, level.length)
        top = upright.first_probe(down, PROBES * self.rows, self.centre_row)
        left = level.first_probe(across, PROBES * self.columns, self.centre_column)
        return self._probed(grid, top, down, left, across, shear)

    def _weighted(self, grid: Array) -> tuple[Array, int]:
        """Thickens or thins the strokes by a cell at a time. Either moves the figure on by half a cell for each of
        the steps, which it also returns."""
        first_mass, thickens = np.count_nonzero(grid), self._excess(grid, self.detail) < 0
        for steps in range(self.side - self.detail):
            excess = self._excess(grid, self.detail + (steps if thickens else -steps))
            combine = np.logical_or if thickens else np.logical_and
            changed = combine(grid, _moved(grid, 0, 1))
            changed = combine(changed, _moved(changed, 1, 0))
            would_break = 2 * np.count_nonzero(changed) <= first_mass
            if (-excess if thickens else excess) <= HALF or would_break or self.detail + steps + 1 == self.side:
                break
            grid = changed
        return grid, steps

    def _excess(self, grid: Array, extent: int) -> int:
        """By how much the strokes are too wide. A stroke's area is its width times half its outline."""
        beside, above = grid ^ _moved(grid, 0, 1), grid ^ _moved(grid, 1, 0)
        outline = EDGE * np.count_nonzero(beside ^ above) + CORNER * np.count_nonzero(beside & above)
        return int((2 * EDGE * np.count_nonzero(grid) << FRACTION_BITS) // outline) - self.weight * extent

    def _shear(self, covariance: int, variance: int) -> int:
        lean = abs(covariance) // ((variance >> FRACTION_BITS) + 1)
        lean = (lean if covariance > 0 else -lean) - self.usual_lean
        return min(max(lean, -MOST_LEAN), MOST_LEAN) * self.straightening >> FRACTION_BITS

    def _steps(self, tall: int, wide: int) -> tuple[int, int]:
        """From one probe to the next, down and across."""
        by_height = (tall << SIZE_BITS) // self.height + 1
        across = max(by_height, (wide << SIZE_BITS) // self.widest + 1)
        down = max(by_height, across * LEAST_SQUEEZE >> FRACTION_BITS)
        change = ((wide << SIZE_BITS) // self.usual_width - across) * self.widening >> FRACTION_BITS
        across = max(across + change, across * LEAST_STRETCH >> FRACTION_BITS)
        return down, across * self.aspect >> FRACTION_BITS

    def _probed(self, grid: Array, top: int, down: int, left: int, across: int, shear: int) -> Array:
        rows = (top + down * np.arange(PROBES * self.rows) >> FRACTION_BITS)[:, None]
        columns = left + shear * rows + across * np.arange(PROBES * self.columns) >> FRACTION_BITS
        hits = np.pad(grid, 1)[(rows + 1).clip(0, self.side + 1), (columns + 1).clip(0, self.side + 1)]
        counts = hits.reshape(self.rows, PROBES, self.columns, PROBES).sum(axis=(1, 3))
        return np.asarray((counts * self.pixel_max + PROBES**2 // 2) // PROBES**2, np.uint8).ravel()


def _moved(grid: Array, down: int, right: int) -> Array:
    moved = np.zeros_like(grid)
    moved[down:, right:] = grid[: len(grid) - down, : len(grid) - right]
    return moved


def _covariance(products: int, first: int, second: int, mass: int) -> int:
    """products - first * second / mass, in parts that cannot overflow."""
    (first_mean, first_rest), (second_mean, second_rest) = divmod(first, mass), divmod(second, mass)
    return products - first_mean * second - second_mean * first_rest - first_rest * second_rest // mass
