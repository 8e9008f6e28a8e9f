"""Where the marks of a chart go. The report's template draws them."""

import math
from dataclasses import dataclass

import numpy as np

from mlptool_trainer.arrays import Array, spread

LEFT, RIGHT, TOP, BOTTOM = 56, 400, 10, 200
_MOST_POINTS = 1500

Tick = tuple[float, str]


@dataclass(frozen=True)
class Chart:
    title: str
    x_title: str
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    points: list[tuple[float, float]]
    joined: bool  # a curve; otherwise dots about the diagonal
    mark: tuple[float, float] | None = None
    remark: str = ""


def curve(title: str, values: tuple[float, ...]) -> Chart:
    """On a logarithmic scale if the values span more than two decades."""
    y = np.array(values)
    epochs = np.arange(1, len(y) + 1)
    logarithmic = y.min() > 0 and y.max() > 100 * y.min()
    y = np.log10(y) if logarithmic else y
    x_at, x_ticks = _axis(epochs, 0, max(len(y), 5), LEFT, RIGHT)
    y_at, y_ticks = _axis(y, y.min() if logarithmic else min(y.min(), 0), y.max(), BOTTOM, TOP, logarithmic)
    return Chart(title.capitalize(), "epoch", x_ticks, y_ticks, _points(x_at, y_at), joined=True)


def predicted_against_true(name: str, true: Array, predicted: Array) -> Chart:
    low, high = min(true.min(), predicted.min()), max(true.max(), predicted.max())
    x_at, x_ticks = _axis(true, low, high, LEFT, RIGHT)
    y_at, y_ticks = _axis(predicted, low, high, BOTTOM, TOP)
    return Chart(f"Predicted {name}", f"true {name}", x_ticks, y_ticks, _points(x_at, y_at), joined=False)


def trade_off(title: str, x_title: str, points: list[tuple[float, float]], chosen: int, remark: str) -> Chart:
    x, y = np.transpose(points)
    (x_at, x_ticks), (y_at, y_ticks) = _axis(x, 0, x.max(), LEFT, RIGHT), _axis(y, 0, y.max(), BOTTOM, TOP)
    places = _points(x_at, y_at)
    return Chart(title, x_title, x_ticks, y_ticks, places, joined=True, mark=places[chosen], remark=remark)


def _tick_labels(values: Array) -> list[str]:
    """All in one notation."""
    sizes = np.abs(values[values != 0])
    if sizes.min() >= 1e-4 and sizes.max() < 1e6:
        return [f"{value:,.6g}" for value in values]
    return [
        np.format_float_scientific(value, 5, trim="-", exp_digits=1).replace("+", "") if value else "0"
        for value in values
    ]


def _axis(
    values: Array, low: float, high: float, start: int, stop: int, powers: bool = False
) -> tuple[Array, list[Tick]]:
    """The values' positions between `start` and `stop`, and ticks at round numbers."""
    high = high if high > low else low + max(abs(low), 1)
    unit = 10.0 ** math.floor(math.log10((high - low) / 5))
    step = next(unit * factor for factor in (1, 2, 5, 10) if (high - low) / (unit * factor) <= 5.001)
    step = max(step, 1) if powers else step
    ticks = np.arange(math.floor(low / step), math.ceil(high / step) + 1) * step
    labels = _tick_labels(10.0**ticks if powers else ticks)
    positions = np.interp(ticks, ticks[[0, -1]], (start, stop)).round(1).tolist()
    return np.interp(values, ticks[[0, -1]], (start, stop)), list(zip(positions, labels, strict=True))


def _points(x: Array, y: Array) -> list[tuple[float, float]]:
    chosen = spread(len(x), _MOST_POINTS)
    return list(zip(x[chosen].round(1).tolist(), y[chosen].round(1).tolist(), strict=True))
