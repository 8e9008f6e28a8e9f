"""A folder with a table for each sensor, as phone apps export it, is one recording. Its tables are joined by time."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.data.rates import interpolated, whole_like
from mlptool_trainer.data.tables.bookkeeping import Clock, Purpose, clock_in, find_clock, purpose_of
from mlptool_trainer.data.tables.cells import LABEL_NAMES, SENSOR_NAME, is_time_name, name_key
from mlptool_trainer.data.tables.table import Table
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.wording import counted, listed

Reader = Callable[[Path], Table]


@dataclass(frozen=True)
class SensorFiles:
    """Those of one recording."""

    path: Path  # its folder, with what the files' names share if the folder has several recordings
    by_sensor: dict[str, Path]
    notes_files: tuple[Path, ...] = ()


def find_sensors(files: list[Path], depth: int, chosen: Sequence[str], read: Reader) -> list[SensorFiles]:
    """The recordings that the files of one folder make, or none if each file is a recording of its own.

    `depth` is 0 for the folder that the user named, and 1 for that of a class."""
    folder, words = files[0].parent, {file: SENSOR_NAME.search(file.stem) for file in files}
    by_rest: dict[str, dict[str, Path]] = defaultdict(dict)
    for file, word in words.items():
        if word:
            by_rest[SENSOR_NAME.sub("", file.stem).strip("-_ .")][word[0]] = file
    if all(words.values()) and "" not in by_rest and all(len(group) > 1 for group in by_rest.values()):
        return [SensorFiles(folder / rest, group) for rest, group in by_rest.items()]  # acc_1.csv and gyro_1.csv

    is_named = len({word[0].casefold() for word in words.values() if word}) > 1
    is_chosen = any(_matching(name, [file.stem for file in files]) for name in chosen)
    are_numbered = len({re.sub(r"\d", "", file.stem) for file in files}) < len(files)
    if not is_chosen and not is_named and (depth == 0 or are_numbered or len(files) < 2):
        return []
    timed = {file: found for file in files if (found := _timed(file, read))}
    if not is_chosen and not is_named and not _are_simultaneous(folder, timed, len(files), depth):
        return []
    if not is_chosen and are_numbered:
        raise MlptoolError(f"{folder}: mixes several sensors and recordings; give each recording a folder of its own")
    sensors = {file.stem: file for file in files if file in timed or (words[file] and file.stat().st_size)}
    return [SensorFiles(folder, sensors, tuple(file for file in files if file.stem not in sensors))] if sensors else []


def choose_sensors(recordings: list[SensorFiles], chosen: Sequence[str]) -> tuple[list[str], list[str]]:
    """Those that the user or the model names, or else all that every recording has; and notes."""
    found = sorted({name for each in recordings for name in each.by_sensor})
    for each in recordings:
        if missing := [name for name in chosen if not _matching(name, list(each.by_sensor))]:
            raise MlptoolError(f"{each.path}: has no sensor {listed(missing)}; it has {listed(list(each.by_sensor))}")
    if chosen:
        return sorted({name for word in chosen for name in _matching(word, found)}), []
    shared = [name for name in found if all(_matching(name, list(each.by_sensor), exactly=True) for each in recordings)]
    shared = list({name_key(name): name for name in shared}.values())
    if not shared:
        raise MlptoolError(f"{recordings[0].path}: no sensor is in every recording; they have {listed(found)}")
    notes = [f"Joined the tables of {listed(shared)} by time (--sensors chooses among them)."]
    if others := [name for name in found if not _matching(name, shared, exactly=True)]:
        notes.append(f"Left out {counted(len(others), 'sensor')} that not every recording has: {listed(others)}.")
    return shared, notes


def joined(recording: SensorFiles, sensors: list[str], read: Reader) -> Table:
    """A row for each reading of the fastest sensor, as long as all of them deliver."""
    tables = {name: read(recording.by_sensor[_matching(name, list(recording.by_sensor))[0]]) for name in sensors}
    if len(tables) == 1:
        return tables[sensors[0]]
    clocks = {name: _clock_of(table) for name, table in tables.items()}
    times = {name: clock.ticks * (clock.unit or 1) for name, clock in clocks.items()}
    fastest = max(sensors, key=lambda name: len(times[name]))
    now, is_covered = times[fastest], np.ones(len(times[fastest]), bool)
    for name, own in times.items():
        following = np.searchsorted(own, now).clip(max=len(own) - 1)
        is_covered &= (own[0] <= now) & (now <= own[-1]) & (~clocks[name].breaks()[following] | (own[following] == now))
    if not is_covered.any():
        raise MlptoolError(f"{recording.path}: the clocks of {listed(sensors)} do not overlap; see --sensors")

    now, columns, words = now[is_covered], dict[str, Array](), dict[str, list[str] | None]()
    for name, table in tables.items():
        nearest = np.rint(np.interp(now, times[name], np.arange(len(table.values)))).astype(int)
        for column, title in enumerate(table.names or map(str, range(1, table.width + 1))):
            purpose = Purpose.CLOCK if column == clocks[name].column else purpose_of(table, column)
            is_shared = name_key(title) in LABEL_NAMES or purpose is Purpose.SUBJECT
            if title not in columns and (is_shared or (purpose is Purpose.CLOCK and name == fastest)):
                words[title], columns[title] = table.words.get(column), table.values[nearest, column]
            elif purpose in (Purpose.REAL, Purpose.DOUBTFUL) and not is_shared and _is_channel(table, column):
                values = table.numbers([column])
                columns[f"{name} {title}"] = whole_like(values, interpolated(now, times[name], values))[:, 0]
    texts = {place: cells for place, title in enumerate(columns) if (cells := words.get(title))}
    values, lines = np.column_stack(list(columns.values())), tables[fastest].lines[is_covered]
    return Table(tables[fastest].path, tuple(columns), values, lines, texts)


def _is_channel(table: Table, column: int) -> bool:
    return column not in table.words and bool(np.isfinite(table.values[:, column]).any())


def _clock_of(table: Table) -> Clock:
    clock = find_clock(table, list(range(table.width)))
    if clock is None:
        raise MlptoolError(f"{table.path}: has no clock to join it to the other sensors by; choose one with --sensors")
    if (wrong := np.flatnonzero(~np.isfinite(clock.ticks) | (np.diff(clock.ticks, prepend=-np.inf) < 0))).size:
        raise MlptoolError(f"{table.place(wrong[0], clock.column)}: the time is missing or goes back; correct it")
    return clock


def _timed(file: Path, read: Reader) -> tuple[Table, Clock] | None:
    """None for notes. A sensor's table that cannot be read is reported once it is chosen."""
    with suppress(MlptoolError):
        table = read(file)
        dates = [c for c, key in enumerate(table.keys) if is_time_name(key) and clock_in(table, c).is_date]
        clock = find_clock(table, dates or list(range(table.width)))
        return (table, clock) if clock and clock.step else None
    return None


def _are_simultaneous(folder: Path, timed: dict[Path, tuple[Table, Clock]], files: int, depth: int) -> bool:
    """For tables whose names do not tell: other columns, or the same date and time, mean other sensors."""
    if len(timed) < 2:
        return False
    tables, clocks = zip(*timed.values(), strict=True)
    if max(clock.ticks[0] for clock in clocks) >= min(clock.ticks[-1] for clock in clocks):
        return False
    columns = [set(table.keys) for table in tables]
    if all(clock.is_date for clock in clocks) or all(own - set.intersection(*columns) for own in columns):
        return True
    if depth > 1 and len(timed) == files:
        raise MlptoolError(
            f"{folder}: its tables could be the sensors of one recording, or several recordings; give --sensors "
            f"{','.join(file.stem for file in timed)} to join them, or move them into the folder of their class"
        )
    return False


def _matching(word: str, names: list[str], exactly: bool = False) -> list[str]:
    """The name that is this word, or else those that begin with it."""
    key = name_key(Path(word).stem if word.lower().endswith(".csv") else word)
    same = [name for name in names if name_key(name) == key]
    return same if same or exactly else [name for name in names if name_key(name).startswith(key)]
