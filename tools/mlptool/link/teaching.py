"""Teaching a board, while the host learns the same lessons, so that their integers can still be compared."""

from collections.abc import Callable
from typing import TypeVar

from mlptool.link.connection import MOST_RESTARTS, LessonsLost, Link
from mlptool_export.program.fixed_model import FixedModel
from mlptool_export.program.lessons import Lessons
from mlptool_trainer.arrays import Array
from mlptool_trainer.errors import MlptoolError

Outcome = TypeVar("Outcome")


class LessonSync:
    """On-device learning: keeps a board's lessons the same as the host's, and replays them after a restart."""

    def __init__(self, fixed: FixedModel) -> None:
        self.lessons = Lessons(fixed)  # the host's copy
        self.microseconds: list[int] = []  # the time of each lesson that the board has learned
        self._given: list[tuple[Array, int]] = []
        self._link: Link | None = None  # on which those lessons were sent

    def add(self, inputs: Array, label: object) -> None:
        """One encoded sample. The board learns it before its next job."""
        self.lessons.learn(inputs, label)
        self._given.append((inputs, self.lessons.labels.index(str(label))))

    def run(self, link: Link, job: Callable[[], Outcome], update: Callable[[float], None] | None = None) -> Outcome:
        """What `job` gives on a board that has had each lesson just once.

        A restart makes a board forget, and may go unnoticed. It is then taught again, and the job is done again."""
        for _ in range(MOST_RESTARTS + 1):
            try:
                self._catch_up(link, update)
                outcome = job()
                if self._given:
                    link.teach(len(self._given))  # a repeat of the last, which only a board that has it accepts
                return outcome
            except LessonsLost:
                self._link = None
        raise MlptoolError(f"The board on {link.port} keeps restarting, and so forgets its lessons. Check its power.")

    def _catch_up(self, link: Link, update: Callable[[float], None] | None) -> None:
        if link is not self._link:
            link.teach(0)
            self._link, self.microseconds = link, []
        known = len(self.microseconds)
        for number, (inputs, label) in enumerate(self._given[known:], known + 1):
            (looked,) = link.run(inputs[None])
            learned = link.teach(number, label)
            self.microseconds.append(looked.microseconds + learned.microseconds)
            if update:
                update(number / len(self._given))
