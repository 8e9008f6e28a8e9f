"""Samples in memory."""

from dataclasses import dataclass, field, replace

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.model.sample_format import SampleFormat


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
    # For features: the raw samples, and which of them each row was computed from. Those decide how it is split.
    made_from: "tuple[Dataset, Array] | None" = None

    @property
    def readings(self) -> Array:
        """`x` as samples x rows of a window x channels."""
        return self.x.reshape(len(self.x), self.sample_format.window, -1)

    def class_numbers(self) -> Array:
        """Each sample's class, counted from 0. A regression has one class."""
        return np.zeros(len(self.y), np.intp) if self.regression else np.searchsorted(np.unique(self.y), self.y)

    def take(self, rows: Array | slice) -> "Dataset":
        recordings = None if self.recordings is None else self.recordings[rows]
        subjects = None if self.subjects is None else self.subjects[rows]
        made_from = self.made_from and (self.made_from[0], self.made_from[1][rows])
        return replace(
            self, x=self.x[rows], y=self.y[rows], recordings=recordings, subjects=subjects, made_from=made_from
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
        return replace(self, x=x, y=y, recordings=recordings, subjects=subjects)

    def noting(self, *notes: str) -> "Dataset":
        return replace(self, notes=(*self.notes, *notes))


def changes(values: Array) -> Array:
    """True at the first value, and at each that differs from the one before."""
    return np.concatenate([[True], values[1:] != values[:-1]])
