"""Scoring a board's replies against the labels, and against the host's integers."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from mlptool.link.connection import connect
from mlptool.workflows.shared.board_events import EventCheck
from mlptool.workflows.shared.files import current_export
from mlptool.workflows.shared.on_board import DIFFERENT, ask_and_listen, lessons_from
from mlptool.workflows.shared.results import SILENT, PathName, Reporter, Result, python_only
from mlptool.workflows.shared.scoring import AlarmShares, OutputError, alarm_shares, confusion, samples_for, score
from mlptool_export.emit.folder import DEFAULT_FOLDER
from mlptool_export.program.fixed_model import FixedModel
from mlptool_firmware.boards import BAUD
from mlptool_trainer.arrays import spread
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.model.task import Classification


@dataclass(frozen=True, kw_only=True)
class BoardTestResult(Result):
    samples: int  # that were answered
    accuracy: float | None  # R squared for regression; None without labels that allow a score
    on_training_samples: bool  # then the accuracy says nothing about new ones
    errors: list[OutputError]
    alarms: AlarmShares | None  # if the model can answer `anomaly` or `unknown`
    mismatches: int
    events: EventCheck | None  # for a model that listens
    saturated: int
    recall: dict[str, float]  # of the labels that had samples
    labels: list[str]  # the model's, then any that only the samples have; empty for regression
    confusion: list[list[int]]  # true label x the board's answer
    mean_microseconds: float
    max_microseconds: int
    lessons: int
    lesson_microseconds: float | None  # in the mean
    board: str
    emulated: bool
    retries: int
    restarts: int
    complete: bool
    failure: str | None = python_only()  # why the test has not passed
    fixed: FixedModel = python_only()


def test(
    build: PathName = DEFAULT_FOLDER,
    data: PathName | None = None,
    *,
    teach: PathName | None = None,
    port: str | None = None,
    limit: int | None = None,
    baud: int = BAUD,
    old_export: bool = False,
    reporter: Reporter = SILENT,
) -> BoardTestResult:
    """`mlptool test`. Replies that differ, or an early end, raise nothing: the result's `failure` tells of them."""
    export = current_export(build, old_export)
    fixed, samples = export.fixed, samples_for(export.model_path, export.fixed.model, data)
    if samples.y is None:
        reporter.say(f"Without labels there is no score; the integers are compared on {samples.description}.")
    lessons = None if teach is None else lessons_from(Path(teach), fixed)
    y = lessons.as_taught(samples.y) if lessons and samples.y is not None else samples.y
    for note in (*samples.notes, *(lessons.notes if lessons else ())):
        reporter.say(note)
    rows = spread(len(samples.x), limit or len(samples.x))  # not the first ones, since data is often sorted by class

    with connect(port, export, baud) as link:
        where = "an emulated board" if link.emulated else f"on {link.port}"
        reporter.say(f"Testing {link.board_name}, {where}, with {len(rows):,} samples.")
        ask = partial(ask_and_listen, link, fixed, fixed.encode(samples.x[rows]), reporter)
        replies = lessons.give(link, ask, reporter) if lessons else ask()
    rows, failure = rows[: len(replies.answers)], replies.failure
    if not len(rows):
        raise MlptoolError(failure)
    if replies.mismatched.any():
        first = rows[replies.mismatched.argmax()] + 1
        failure = f"{DIFFERENT}, first at sample {first}. If the exported files were edited, export and flash again."
    elif replies.events and not replies.events.same:
        failure = "The board's events, or its rule for them, differ from the host's. Export and flash again."

    accuracy, errors = (None, []) if y is None else score(fixed.model, replies.answers, y[rows])
    labels, counts, alarms = list[str](), np.zeros((0, 0), int), None
    if isinstance(fixed.task, Classification) and y is not None:
        labels, counts = confusion(fixed.task, y[rows], replies.best)
        alarms = alarm_shares(fixed.task, replies.answers, y[rows])
    recall = {labels[own]: float(row[own] / row.sum()) for own, row in enumerate(counts) if row.any()}
    return BoardTestResult(
        samples=len(rows),
        accuracy=accuracy,
        on_training_samples=samples.are_learned,
        errors=errors,
        mismatches=int(replies.mismatched.sum()),
        events=replies.events,
        saturated=int(fixed.saturates(samples.x[rows]).sum()),
        alarms=alarms,
        recall={label: share for label, share in recall.items() if not (alarms and label in alarms.unscored)},
        labels=labels,
        confusion=counts.tolist(),
        mean_microseconds=float(replies.microseconds.mean()),
        max_microseconds=int(replies.microseconds.max()),
        lessons=len(times := lessons.sync.microseconds if lessons else []),
        lesson_microseconds=float(np.mean(times)) if times else None,
        board=link.board_name,
        emulated=link.emulated,
        retries=link.retries,
        restarts=link.restarts,
        complete=replies.failure is None,
        failure=failure,
        fixed=fixed,
    )


test.__test__ = False  # type: ignore[attr-defined]  # or pytest would run it in every file that imports it
