"""Samples in memory, and where each came from."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.data.recording import Recording
from mlptool_trainer.model.sample_format import SampleFormat

BUNDLED_DIGITS = Path(__file__).with_name("digits.csv.gz")


@dataclass(frozen=True)
class Place:
    """Where a sample begins. A picture has neither a row nor a second."""

    file: Path
    row: int | None = None
    second: float | None = None

    def __str__(self) -> str:
        name = "the bundled digits" if self.file == BUNDLED_DIGITS else str(self.file)
        if self.second is not None:
            return f"{name} at {self.second:.2f} s"
        return f"{name}, row {self.row}" if self.row else name


@dataclass(frozen=True, eq=False)
class Provenance:
    """Each array has an entry for each sample."""

    sources: tuple[Path | Recording, ...]
    numbers: Array  # which of the sources
    rows: Array  # the row, or the reading of a sound, at which it begins, from 1; 0 if it is a whole file
    # For windows, three readings of the recording: the window's first, and the bounds of its share of the recording.
    # The shares of a recording's windows cover all of it, also what lies between and around them.
    extents: Array | None = None

    @classmethod
    def of_rows(cls, files: Sequence[Path], rows: Sequence[Array]) -> "Provenance":
        numbers = np.repeat(np.arange(len(files), dtype=np.int32), list(map(len, rows)))
        return cls(tuple(files), numbers, np.concatenate(rows))

    @classmethod
    def of_array(cls, file: Path, samples: int) -> "Provenance":
        return cls.of_rows([file], [np.arange(1, samples + 1)])

    @classmethod
    def of_files(cls, files: Sequence[Path]) -> "Provenance":
        return cls(tuple(files), np.arange(len(files)), np.zeros(len(files), int))

    @property
    def files(self) -> list[Path]:
        return [source.path if isinstance(source, Recording) else source for source in self.sources]

    def take(self, chosen: Array | slice) -> "Provenance":
        extents = None if self.extents is None else self.extents[chosen]
        return Provenance(self.sources, self.numbers[chosen], self.rows[chosen], extents)

    def followed_by(self, more: "Provenance") -> "Provenance":
        extents = None
        if self.extents is not None or more.extents is not None:
            extents = np.vstack(
                [np.zeros((len(p.rows), 3), int) if p.extents is None else p.extents for p in (self, more)]
            )
        numbers = np.concatenate([self.numbers, len(self.sources) + more.numbers])
        return Provenance(self.sources + more.sources, numbers, np.concatenate([self.rows, more.rows]), extents)


@dataclass(frozen=True)
class Dataset:
    """The samples are in the order in which they were read, which for a log is that of time."""

    x: Array  # raw features, one row per sample; uint8 only for pictures and for arrays that were stored as bytes
    y: Array  # the user's labels, or one row of real targets per sample
    regression: bool = False
    recordings: Array | None = None  # samples of one recording share a number
    sample_format: SampleFormat = field(default_factory=SampleFormat)
    notes: tuple[str, ...] = ()  # what the reader decided, for the user to see
    timed: bool = False  # the rows came with a clock
    subjects: Array | None = None  # samples of one person or machine, as --group names them, share a digest
    provenance: Provenance | None = None  # None for a Python caller's arrays
    # For features: the raw samples, and which of them each row was computed from. Those decide how it is split.
    made_from: "tuple[Dataset, Array] | None" = None

    @property
    def readings(self) -> Array:
        """`x` as samples x rows of a window x channels."""
        return self.x.reshape(len(self.x), self.sample_format.window, -1)

    def class_numbers(self) -> Array:
        """Each sample's class, counted from 0. A regression has one class."""
        return np.zeros(len(self.y), np.intp) if self.regression else np.searchsorted(np.unique(self.y), self.y)

    def place(self, sample: int) -> Place | None:
        if self.provenance is None:
            return None
        source, row = self.provenance.sources[self.provenance.numbers[sample]], int(self.provenance.rows[sample])
        file, form = source.path if isinstance(source, Recording) else source, self.sample_format
        if form.is_sound and form.rate and file.suffix.lower() not in (".npz", ".npy"):
            return Place(file, second=(row - 1) / form.rate)
        return Place(file, row or None)

    def whole_recordings(self) -> list[Recording]:
        """The recordings that these windows were cut from, without the stretches of the windows that are not here.

        So those of a learned part, or of a fold, hold nothing that it is scored on. Ready-made windows have none."""
        origin = self.provenance
        if origin is None or origin.extents is None or not len(self.y):
            return []
        order = np.lexsort((origin.extents[:, 1], origin.numbers))
        numbers, (_, starts, stops) = origin.numbers[order], origin.extents[order].T
        offsets = numbers.astype(np.int64) * (stops.max() + 1)  # so that no recording reaches into the next
        firsts = np.flatnonzero(np.append(True, (starts + offsets)[1:] > np.maximum.accumulate(stops + offsets)[:-1]))
        parts = zip(numbers[firsts], starts[firsts].tolist(), np.maximum.reduceat(stops, firsts).tolist(), strict=True)
        return [source.part(a, b) for n, a, b in parts if isinstance(source := origin.sources[n], Recording)]

    def take(self, rows: Array | slice) -> "Dataset":
        return replace(
            self,
            x=self.x[rows],
            y=self.y[rows],
            recordings=None if self.recordings is None else self.recordings[rows],
            subjects=None if self.subjects is None else self.subjects[rows],
            provenance=self.provenance and self.provenance.take(rows),
            made_from=self.made_from and (self.made_from[0], self.made_from[1][rows]),
        )

    def turned_into(self, versions: list[Array]) -> "Dataset":
        """A plain table of features. Each version has a row for every sample."""
        rows = np.tile(np.arange(len(self.y)), len(versions))
        return Dataset(np.vstack(versions), self.y[rows], self.regression, made_from=(self, rows))

    def followed_by(self, more: "Dataset") -> "Dataset":
        recordings = self.recordings
        if recordings is not None:
            own = np.arange(len(more.y)) if more.recordings is None else more.recordings
            recordings = np.concatenate([recordings, recordings.max() + 1 + own])
        subjects = self.subjects
        if subjects is not None:
            subjects = np.append(subjects, np.zeros(len(more.y), np.uint64) if more.subjects is None else more.subjects)
        x, y = np.concatenate([self.x, more.x]), np.concatenate([self.y, more.y])
        provenance = self.provenance and more.provenance and self.provenance.followed_by(more.provenance)
        return replace(self, x=x, y=y, recordings=recordings, subjects=subjects, provenance=provenance)

    def noting(self, *notes: str) -> "Dataset":
        return replace(self, notes=(*self.notes, *notes))


def changes(values: Array) -> Array:
    """True at the first value, and at each that differs from the one before."""
    return np.concatenate([[True], values[1:] != values[:-1]])
