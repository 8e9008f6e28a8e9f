"""Making samples from the consecutive rows of sensor recordings."""

from dataclasses import replace

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.data import limits
from mlptool_trainer.data.dataset import Dataset, changes
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.wording import counted, listed


def window_starts(source: object, breaks: Array, window: int, step: int) -> tuple[Array, list[str]]:
    """The first row of each window that fits between two breaks, and notes on the rows left over."""
    firsts = np.flatnonzero(breaks)
    lengths = np.diff(firsts, append=len(breaks))
    if lengths.max() < window:
        ends = "; a blank line, a message or a jump of the clock ends a recording" if len(lengths) > 1 else ""
        raise MlptoolError(
            f"{source}: the longest recording has {lengths.max():,} rows, and a window takes {window:,}{ends}"
        )
    position = np.arange(len(breaks)) - np.repeat(firsts, lengths)
    starts = np.flatnonzero((position % step == 0) & (position + window <= np.repeat(lengths, lengths)))
    short, spare = int((lengths < window).sum()), int(((lengths[lengths >= window] - window) % step).sum())
    notes = [f"Left out {counted(short, 'recording')} shorter than the window."] if short else []
    return starts, notes + ([f"Left out {counted(spare, 'row')} at the ends of recordings."] if spare else [])


def gather_windows(source: object, x: Array, starts: Array, window: int) -> Array:
    """Each sample holds its first row's columns, then its second row's, and so on."""
    limits.check_samples(source, len(starts), window * x.shape[1], x.itemsize)
    return np.asarray(x[starts[:, None] + np.arange(window)]).reshape(len(starts), -1)


def windowed(source: object, rows: Dataset) -> Dataset:
    """Windows cross no recording or change of class. A regression's target is that of the last row."""
    form = rows.sample_format
    if form.window == 1:
        return rows
    assert rows.recordings is not None
    breaks = changes(rows.recordings) | (False if rows.regression else changes(rows.y))
    starts, notes = window_starts(source, breaks, form.window, form.step)
    y = rows.y[starts + form.window - 1]
    if not rows.regression and len(lost := np.setdiff1d(rows.y, y)):
        raise MlptoolError(f"{source}: no recording of {listed(list(map(str, lost)))} has {form.window:,} rows")
    x = gather_windows(source, rows.x, starts, form.window)
    summary = f"Windows of {form.window} rows, every {form.step} rows, give {counted(len(x), 'sample')}."
    return replace(rows.take(starts), x=x, y=y).noting(summary, *notes)
