"""Tables of pen points: a row is a point, and a sample is a whole drawing."""

import re
from dataclasses import replace

import numpy as np

from mlptool_trainer.data import limits
from mlptool_trainer.data.dataset import Dataset, changes
from mlptool_trainer.data.options import ReadOptions
from mlptool_trainer.data.tables.bookkeeping import Purpose, purpose_of
from mlptool_trainer.data.tables.cells import DRAWING_NAME, PEN_AXIS_NAME, PEN_EXTRA_NAME
from mlptool_trainer.data.tables.columns import ColumnRoles, choose_columns, named_label
from mlptool_trainer.data.tables.table import Table
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.features.pen import POINTS, thinned
from mlptool_trainer.wording import Detail, counted, listed

_OWN_ROLES = (Purpose.RECORDING, Purpose.SUBJECT, Purpose.CLOCK, Purpose.ID)


def choose_pen_columns(table: Table, options: ReadOptions, file_is_class: bool) -> ColumnRoles:
    """The two features are x and y: by their names, or because there are no others."""
    words = *options.label, *options.ignore, *options.keep, *filter(None, (options.recording, options.group))
    free = sorted(set(range(table.width)) - {table.find(word, "an option") for word in words})
    axes = [] if options.keep else _axes(table, free, file_is_class)
    free = [column for column in free if column not in axes]
    drawings = [] if options.recording else [c for c in _named(table, free, DRAWING_NAME) if _comes_in_runs(table, c)]
    unused = [column for column in _named(table, free, PEN_EXTRA_NAME) if column not in drawings[:1]]
    others = [c for c in free if c not in (*drawings[:1], *unused) and purpose_of(table, c) not in _OWN_ROLES]
    labels = [] if options.label else named_label(table, others, file_is_class)
    if axes:  # so the label is among the others, and the rest of them go unused
        if not (labels or options.label or file_is_class):
            if len(others) != 1:
                raise MlptoolError(f"{table.path}: name the label's column with --label, or give a file for each class")
            labels = others
        unused += [column for column in others if column not in labels]

    def as_options(columns: list[int]) -> tuple[str, ...]:
        return tuple(map(table.option_word, columns))

    settled = replace(
        options,
        label=options.label + as_options(labels),
        keep=options.keep + as_options(axes),
        ignore=options.ignore + as_options(unused),
        recording=options.recording or next(iter(as_options(drawings)), None),
    )
    columns = choose_columns(table, settled, file_is_class)
    if len(columns.features) != 2:
        raise MlptoolError(
            f"{table.path}: strokes need a row for each point, with two columns x and y, and it has "
            f"{listed([table.title(column) for column in columns.features])}; leave the others out with --ignore"
        )
    notes = [f"Columns not used: {listed(list(as_options(sorted(unused))))}."] if unused else []
    return replace(columns, features=axes or columns.features, notes=(*columns.notes, *notes))


def whole_drawings(source: object, rows: Dataset) -> Dataset:
    """Each recording is a drawing, and each drawing stands alone. A regression's target is that of its last row."""
    assert rows.recordings is not None
    is_first = changes(rows.recordings) | (False if rows.regression else changes(rows.y))
    if is_first.all():
        raise MlptoolError(f"{source}: every drawing has only one point; name the drawings' column with --recording")
    limits.check_samples(source, int(is_first.sum()), 2 * POINTS, rows.x.itemsize)
    last = np.flatnonzero(np.append(is_first[1:], True))
    drawings = replace(rows.take(last), x=thinned(rows.x, is_first), recordings=None, timed=False)
    if not rows.regression and len(last) == len(np.unique(drawings.y)) > 1:
        return drawings.noting("Each class has one drawing. A blank line or a column named drawing parts them.")
    return drawings.noting(Detail(f"{counted(len(rows.x), 'point')} make {counted(len(last), 'drawing')}."))


def _axes(table: Table, free: list[int], file_is_class: bool) -> list[int]:
    """x and then y; none if their names do not tell."""
    if not table.names:
        return free if file_is_class and len(free) == 2 else []
    found = [_named(table, free, re.compile(PEN_AXIS_NAME.format(axis))) for axis in "xy"]
    return [columns[0] for columns in found] if list(map(len, found)) == [1, 1] else []


def _named(table: Table, columns: list[int], name: re.Pattern[str]) -> list[int]:
    return [column for column in columns if table.keys and name.fullmatch(table.keys[column])]


def _comes_in_runs(table: Table, column: int) -> bool:
    return bool(2 * np.count_nonzero(changes(table.values[:, column])) <= len(table.values))
