"""Adding a recording to a folder of data, as a plain CSV file."""

import csv
from itertools import count
from pathlib import Path
from typing import TextIO

from mlptool_trainer.data import folders, limits
from mlptool_trainer.data.logs.log import Log, Readings
from mlptool_trainer.data.tables.cells import name_key
from mlptool_trainer.data.tables.table_files import RATE_SUFFIX, read_table
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.wording import counted, listed, quoted


def class_folder(data: Path, label: str) -> Path:
    if not label.strip() or label != label.strip():
        raise MlptoolError(f"the label {quoted(label)} is empty, or begins or ends with a space")
    limits.check("the label", len(label), limits.LABEL_CHARACTERS, "characters")
    if data.exists() and not data.is_dir():
        raise MlptoolError(f"{data}: is a file; name a folder for the recordings with -o")
    existing = folders.class_folders(data) if data.is_dir() else {}
    return existing.get(label) or data / folders.folder_name(label, existing)


class EarlierChannels:
    """Those of the recordings that a folder holds already."""

    def __init__(self, data: Path) -> None:
        path = folders.smallest_table(data) if data.is_dir() else None
        self._table = read_table(path, has_label=False) if path else None

    def check(self, source: object, log: Log) -> None:
        table, width = self._table, len(log.shape.fields)
        if table is None:
            return
        are_named = bool(table.names and log.names and all(table.names) and all(log.names))
        if table.width != width or (are_named and sorted(table.keys) != sorted(map(name_key, log.names or ()))):
            raise MlptoolError(
                f"{source} sends {described(log.names, width)}, but {table.path} has "
                f"{described(table.names, table.width)}; record into another folder with -o"
            )


def described(names: tuple[str, ...] | None, width: int) -> str:
    return counted(width, "channel") + (f" ({listed([name or '?' for name in names])})" if names else "")


class RecordingFile:
    """It takes the first free number, and all that has been added is on disk at any time."""

    def __init__(self, folder: Path, names: tuple[str, ...] | None) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.path, self._file = _create(folder)
        self._writer = csv.writer(self._file, lineterminator="\n")
        self.readings = 0
        if names:
            self._writer.writerow(names)

    def add(self, readings: Readings) -> None:
        rows = zip(*(cells.tolist() for cells in readings.columns), strict=True)
        for row, follows_break in zip(rows, readings.follows_break.tolist(), strict=True):
            if follows_break and self.readings:
                self._writer.writerow(())
            self._writer.writerow(repr(cell).removesuffix(".0") if isinstance(cell, float) else cell for cell in row)
            self.readings += 1
        self._file.flush()

    def note_rate(self, rate: float) -> None:
        """In a file of its own, so that the recording stays a plain table."""
        self.path.with_suffix(RATE_SUFFIX).write_text(f"{rate:g} Hz\n", encoding="utf-8")

    def set_aside(self) -> Path:
        """Hides it from training, for lines that turned out to be no readings."""
        self.close()
        return self.path.replace(self.path.with_name(f".{self.path.stem}.start-up.txt"))

    def close(self) -> None:
        self._file.close()


def _create(folder: Path) -> tuple[Path, TextIO]:
    taken = [int(path.stem) for path in folder.iterdir() if path.stem.isdecimal()]
    numbers = count(max(taken, default=0) + 1)
    while True:
        path = folder / f"{next(numbers):03}.csv"
        try:
            return path, path.open("x", encoding="utf-8", newline="")
        except FileExistsError:  # another recorder was quicker
            continue
