"""Running samples and lessons on a board, and comparing its answers with the host's."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mlptool.link.connection import Link
from mlptool.link.teaching import LessonSync
from mlptool.workflows.shared.board_events import EventCheck, check_events
from mlptool.workflows.shared.results import SILENT, Reporter
from mlptool_export.program.fixed_model import FixedModel, differences
from mlptool_export.program.lessons import Lessons
from mlptool_trainer.arrays import Array, row_blocks
from mlptool_trainer.data.reading import read_lessons
from mlptool_trainer.errors import STOPPED, MlptoolError
from mlptool_trainer.model.task import Anomaly
from mlptool_trainer.wording import counted, listed

DIFFERENT = "The board's integers differ from the host's"
MOST_LESSONS = 1_000_000  # the protocol counts no further


@dataclass(frozen=True)
class BoardReplies:
    """One entry for each sample that was answered."""

    answers: Array  # labels, or values in the user's units
    best: Array  # the number of the highest score
    microseconds: Array
    mismatched: Array  # true where the reply is not the host's
    failure: str | None  # why not every sample was answered
    events: EventCheck | None = None


def ask_board(
    link: Link, fixed: FixedModel, inputs: Array, reporter: Reporter = SILENT, lessons: Lessons | None = None
) -> BoardReplies:
    """A lost board or Ctrl-C ends it early, and what was answered until then is kept."""
    scores, (best, microseconds) = (
        np.zeros((len(inputs), fixed.output_count), np.int16),
        np.zeros((2, len(inputs)), int),
    )
    count, failure = 0, None
    try:
        with reporter.progress("Asking the board") as update:
            for reply in link.run(inputs):
                scores[count], best[count], microseconds[count] = reply.scores, reply.best, reply.microseconds
                count += 1
                update(count / len(inputs), f"{link.retries} sent again" if link.retries else "")
    except KeyboardInterrupt:
        failure = STOPPED
    except MlptoolError as error:
        failure = str(error)
    scores, blocks = scores[:count], row_blocks(max(count, 1), fixed.output_count)
    answers = np.concatenate([fixed.task.answers(fixed.decode(scores[block])) for block in blocks])
    mismatched = differences((lessons or fixed).run(inputs[:count]), scores, best[:count])
    return BoardReplies(answers, scores.argmax(axis=1), microseconds[:count], mismatched, failure)


def ask_and_listen(
    link: Link, fixed: FixedModel, inputs: Array, reporter: Reporter, lessons: Lessons | None = None
) -> BoardReplies:
    """As `ask_board`, and then the events, if the model has any."""
    replies = ask_board(link, fixed, inputs, reporter, lessons)
    if replies.failure or fixed.detector is None:
        return replies
    try:
        with reporter.progress("Letting the board listen"):
            events = check_events(link, fixed, inputs, lessons)
    except KeyboardInterrupt:
        return replace(replies, failure=STOPPED)
    except MlptoolError as error:
        return replace(replies, failure=str(error))
    if events is None:
        reporter.say("No events were checked: the export is older than model_listen, or the board had no room for it.")
    return replace(replies, events=events)


def confirmed_by_board(link: Link, fixed: FixedModel, inputs: Array, reporter: Reporter = SILENT) -> Array:
    """Each sample's time in microseconds, if the board gives the host's integers for all of them."""
    times = []
    for block in row_blocks(len(inputs), fixed.output_count):
        replies = ask_board(link, fixed, inputs[block], reporter)
        if replies.failure:
            raise MlptoolError(replies.failure)
        if replies.mismatched.any():
            raise MlptoolError(f"{DIFFERENT}. Run `mlptool test` to see how.")
        times.append(replies.microseconds)
    return np.concatenate(times)


@dataclass(frozen=True)
class LessonPlan:
    sync: LessonSync
    now_normal: Array  # the labels that an anomaly model is taught
    notes: tuple[str, ...]

    def as_taught(self, y: Array) -> Array:
        is_taught = np.isin(y.astype(str), self.now_normal)
        return np.where(is_taught, Anomaly.first_label, y.astype(str)) if is_taught.any() else y

    def give(self, link: Link, ask: Callable[[Lessons], BoardReplies], reporter: Reporter) -> BoardReplies:
        """Teaches the board, and then asks it."""
        with reporter.progress("Teaching the board") as update:
            self.sync.run(link, lambda: None, lambda share: update(share, ""))
        return self.sync.run(link, lambda: ask(self.sync.lessons))


def lessons_from(path: Path, fixed: FixedModel) -> LessonPlan:
    sync, data = LessonSync(fixed), read_lessons(path, fixed.model)
    labels, notes, now_normal = data.y.astype(str), data.notes, np.empty(0, str)
    if isinstance(fixed.task, Anomaly):  # all but faults show how things should be here
        now_normal = np.unique(labels[fixed.task.expected(labels) != Anomaly.last_label])
        labels = np.where(np.isin(labels, now_normal), Anomaly.first_label, labels)
    can_be_learned = np.isin(labels, sync.lessons.labels)
    if not can_be_learned.any():
        raise MlptoolError(f"{path}: the board can learn only {listed(sync.lessons.labels)}")
    if can_be_learned.sum() > MOST_LESSONS:
        raise MlptoolError(f"{path}: {len(labels):,} lessons, and the limit is {MOST_LESSONS:,}")
    if others := labels[~can_be_learned].tolist():
        notes += (f"Not taught: {counted(len(others), 'sample')} of {listed(sorted(set(others)))}.",)
    # Files lie class by class, and a learner favours what came last.
    for row in np.random.default_rng(0).permutation(np.flatnonzero(can_be_learned)):
        sync.add(fixed.encode(data.x[row]), labels[row])
    return LessonPlan(sync, now_normal, notes)
