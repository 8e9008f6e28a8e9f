"""A model's answers to files that have no labels, from the host or from a board."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, overload

import numpy as np

from mlptool.workflows.shared.files import as_exported, current_export
from mlptool.workflows.shared.results import SILENT, PathName, Reporter, Result, python_only
from mlptool_export.emit.folder import DEFAULT_FOLDER, Export
from mlptool_export.program.fixed_model import FixedModel
from mlptool_trainer.arrays import Array, row_blocks
from mlptool_trainer.data.images.image_sets import BlankImageError
from mlptool_trainer.data.reading import read_unlabelled
from mlptool_trainer.data.recording import Recording
from mlptool_trainer.errors import UsageError
from mlptool_trainer.model.file import DEFAULT_MODEL
from mlptool_trainer.model.float_model import load
from mlptool_trainer.model.task import Classification

BLOCK_WIDTH = 16  # an answer's text and Python objects weigh about as much as so many more numbers

Entry = dict[str, Any]  # one sample's answer, as --json has it


@dataclass(frozen=True)
class Answers:
    """For some samples of one file."""

    rows: Array | None  # of the file; None for a picture
    scores: Array
    values: Array  # each class's probability, or each output in the user's units
    saturated: Array
    microseconds: Array | None  # None on the host


@dataclass(frozen=True)
class RecalledFile:
    """It keeps the samples and works out their answers when asked, since those can be far larger."""

    path: Path
    fixed: FixedModel
    x: Array  # empty for a blank picture
    rows: Array | None
    microseconds: Array | None = None
    recordings: tuple[Recording, ...] = ()  # that the samples were cut from

    @property
    def is_blank(self) -> bool:
        return not len(self.x)

    @property
    def is_stream(self) -> bool:
        """Whether it is a signal that is long enough to listen to."""
        return len(self.x) > 1 and bool(self.recordings) and self.fixed.detector is not None

    @cached_property
    def events(self) -> list[Entry]:
        """As `model_listen` reports them. A stream starts afresh with each recording."""
        events, fixed = [], self.fixed
        for recording in self.recordings if self.is_stream else ():
            for taken, label in fixed.events(fixed.encode_readings(recording.readings)):
                seconds = {"seconds": (recording.first + taken) / recording.rate} if recording.rate else {}
                place = seconds if recording.rows is None else {"row": int(recording.rows[taken - 1])}
                events.append({"file": str(self.path), "label": self.label(label), **place})
        return events

    def label(self, index: int) -> object:
        assert isinstance(self.fixed.task, Classification)
        return self.fixed.task.labels[index].item()

    @cached_property
    def saturated(self) -> Array:
        stream = self.fixed.stream
        if self.is_stream and stream and stream.step == self.fixed.model.sample_format.step:
            found = np.concatenate([self.fixed.stream_saturates(each.readings) for each in self.recordings])
            if len(found) == len(self.x):  # or else its windows were cut at its labels
                return found
        return self.fixed.saturates(self.x)

    def seconds(self, rows: Array | None) -> Array | None:
        """Where in a sound the samples start."""
        form = self.fixed.model.sample_format
        return (rows - 1) / form.rate if rows is not None and form.is_sound and form.rate else None

    def blocks(self) -> Iterator[slice]:
        return row_blocks(max(len(self.x), 1), BLOCK_WIDTH + self.fixed.output_count + self.fixed.sample_length)

    def answers(self, block: slice) -> Answers:
        scores = self.fixed.run(self.fixed.encode(self.x[block]))
        rows, times = (None if each is None else each[block] for each in (self.rows, self.microseconds))
        return Answers(rows, scores, self.fixed.task.values(self.fixed.decode(scores)), self.saturated[block], times)

    def entries(self, block: slice) -> Iterator[Entry]:
        if self.is_blank:
            yield {"file": str(self.path), "label": None, "scores": [], "blank": True}
            return
        answers, task, names = self.answers(block), self.fixed.task, self.fixed.model.output_names
        labels = task.labels.tolist() if isinstance(task, Classification) else None
        optional = {"row": answers.rows, "microseconds": answers.microseconds, "seconds": self.seconds(answers.rows)}
        for index, scores in enumerate(answers.scores):
            yield {
                "file": str(self.path),
                "label": labels[scores.argmax()] if labels else None,
                "scores": scores.tolist(),
                "probabilities" if labels else "values": dict(zip(names, answers.values[index].tolist(), strict=True)),
                "saturated": bool(answers.saturated[index]),
                **{key: values[index].item() for key, values in optional.items() if values is not None},
            }


class Entries(Sequence[Entry]):
    """Reads like a list with an entry for each sample of each file, but makes the entries only as they are needed."""

    def __init__(self, files: list[RecalledFile]) -> None:
        self._files = files
        self._starts = np.cumsum([0, *(max(len(file.x), 1) for file in files)])

    def __len__(self) -> int:
        return int(self._starts[-1])

    def __iter__(self) -> Iterator[Entry]:
        return (entry for file in self._files for block in file.blocks() for entry in file.entries(block))

    @overload
    def __getitem__(self, index: int) -> Entry: ...
    @overload
    def __getitem__(self, index: slice) -> list[Entry]: ...
    def __getitem__(self, index: int | slice) -> Entry | list[Entry]:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        place = range(len(self))[index]
        number = int(np.searchsorted(self._starts, place, side="right")) - 1
        sample = place - int(self._starts[number])
        return next(self._files[number].entries(slice(sample, sample + 1)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __repr__(self) -> str:
        return f"<{len(self):,} answers>"


@dataclass(frozen=True, kw_only=True)
class RecallResult(Result):
    saturated: int  # samples that lie too far outside the training range for the integers
    rounded: int  # samples with fractions, for a model that takes whole numbers
    events: list[Entry]  # in the signals that are longer than a window
    results: Entries
    files: list[RecalledFile] = python_only()


def recall(
    *files: PathName,
    model: PathName | None = None,
    port: str | None = None,
    on_board: bool = False,
    build: PathName = DEFAULT_FOLDER,
    old_export: bool = False,
    reporter: Reporter = SILENT,
) -> RecallResult:
    """`mlptool recall`: the answer to each picture, row of a table and window of a signal, and a signal's events."""
    on_board = on_board or port is not None
    if on_board and model:
        raise UsageError("a board runs the model in --build, so --model does not go with --port or --on-board")
    export = current_export(build, old_export) if on_board else None
    fixed = export.fixed if export else as_exported(load(model or DEFAULT_MODEL), build)
    recalled = [
        _read(Path(path), fixed, reporter) for path in files
    ]  # a bad file is found before the board is troubled
    if export:
        recalled = _timed_on_board(recalled, export, port, reporter)
    return RecallResult(
        saturated=sum(int(file.saturated.sum()) for file in recalled),
        rounded=sum(int(fixed.rounds(file.x).sum()) for file in recalled),
        events=[event for file in recalled for event in file.events],
        results=Entries(recalled),
        files=recalled,
    )


def _read(path: Path, fixed: FixedModel, reporter: Reporter) -> RecalledFile:
    try:
        samples = read_unlabelled(path, fixed.model)
    except BlankImageError:
        return RecalledFile(path, fixed, np.empty((0, fixed.sample_length)), None)
    for note in samples.notes:
        reporter.say(f"{path}: {note}")
    assert samples.provenance
    rows = samples.provenance.rows
    recordings = tuple(source for source in samples.provenance.sources if isinstance(source, Recording))
    return RecalledFile(path, fixed, samples.x, rows if rows.any() else None, recordings=recordings)


def _timed_on_board(
    files: list[RecalledFile], export: Export, port: str | None, reporter: Reporter
) -> list[RecalledFile]:
    """The board must give the host's integers, so only its times need to be kept."""
    # The host needs no serial code, and starts faster without.
    from mlptool.link.connection import connect
    from mlptool.workflows.shared.on_board import confirmed_by_board

    fixed = export.fixed
    with connect(port, export) as link:
        reporter.say(f"Asking {link.board_name}" + (" (emulated; its times are modelled)." if link.emulated else "."))
        return [
            file
            if file.is_blank
            else replace(file, microseconds=confirmed_by_board(link, fixed, fixed.encode(file.x), reporter))
            for file in files
        ]
