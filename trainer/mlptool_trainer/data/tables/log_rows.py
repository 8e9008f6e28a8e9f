"""A serial log as the rows of a table."""

from collections import defaultdict
from itertools import count
from pathlib import Path

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.data.logs.left_out import LeftOut
from mlptool_trainer.data.logs.log import Log
from mlptool_trainer.data.logs.shapes import WORD
from mlptool_trainer.data.tables.table import Table, tidied_words


class LogRows:
    def __init__(self, path: Path, log: Log) -> None:
        self.width = len(log.shape.fields)
        self._path, self._names, self._left_out = path, log.names, LeftOut()
        self._picker = log.picker(path, self._left_out)
        word_columns = [column for column, kind in enumerate(log.shape.fields) if kind == WORD]
        self._codes: dict[int, dict[str, int]] = {column: defaultdict(count().__next__) for column in word_columns}
        self._breaks: list[Array] = []

    def parse(self, text: str, is_last: bool) -> tuple[Array, Array]:
        readings = self._picker.pick(self._left_out.cleaned(text).split("\n"), is_last)
        self._breaks.append(np.vstack([readings.follows_break, readings.follows_status]))
        values = np.empty((len(readings), self.width))
        for column, cells in enumerate(readings.columns):
            values[:, column] = list(map(self._codes[column].__getitem__, cells)) if column in self._codes else cells
        return values, readings.lines

    def table(self, values: Array, lines: Array) -> Table:
        words = {column: tidied_words(list(codes), values[:, column]) for column, codes in self._codes.items()}
        starts, status = map(np.flatnonzero, np.hstack(self._breaks))
        return Table(
            self._path, self._names, values, lines, words, left_out=self._left_out, starts=starts, after_status=status
        )
