"""The samples of `test --teach`, as lessons for a board."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mlptool.link.connection import Link
from mlptool.link.teaching import LessonSync
from mlptool.workflows.shared.board_replies import BoardReplies
from mlptool.workflows.shared.results import Reporter
from mlptool_export.program.fixed_model import FixedModel
from mlptool_export.program.lessons import Lessons
from mlptool_trainer.arrays import Array
from mlptool_trainer.data.reading import read_lessons
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.model.task import Anomaly
from mlptool_trainer.wording import counted, listed

MOST_LESSONS = 1_000_000  # the protocol counts no further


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
