"""The board behind the drawing pad, which may come and go, and the lessons that it has been given."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from mlptool.link.connection import Link, Reply
from mlptool.link.teaching import LessonSync
from mlptool.link.wire import PortLost
from mlptool_export.program.fixed_model import FixedModel, differences
from mlptool_trainer.arrays import Array
from mlptool_trainer.errors import MlptoolError

CHECK_SECONDS = 0.3  # that a look at the status waits for the board
SILENT_SECONDS = 3.0  # the link waits much longer before it gives a board up
MOST_REPEATS = 8  # of one lesson

Outcome = TypeVar("Outcome")


@dataclass(frozen=True, eq=False)
class Lesson:
    picture: str  # its name
    inputs: Array
    label: str


@dataclass(frozen=True)
class BoardAnswer:
    reply: Reply
    is_emulated: bool
    differs: bool  # from the host's integers


class PadBoard:
    """The link is opened again whenever it is needed and down. Any thread may call."""

    def __init__(self, fixed: FixedModel, connect: Callable[[], Link]) -> None:
        self.description = ""
        self.fault: str | None = None  # why the last job failed
        self.lessons: tuple[Lesson, ...] = ()  # the board gets them before its next job
        self._fixed, self._connect = fixed, connect
        self._link: Link | None = None
        self._sync = LessonSync(fixed) if fixed.learning else None
        self._synced: tuple[Lesson, ...] = ()
        self._lock = threading.Lock()
        self._busy_since: float | None = None

    @property
    def teachable(self) -> list[str]:
        return self._sync.lessons.labels if self._sync else []

    def close(self) -> None:
        link, self._link = self._link, None
        if link:
            with suppress(MlptoolError, OSError):
                link.close()

    def check(self) -> None:
        self._attempt(Link.check_in)

    def trouble(self) -> str | None:
        """What is wrong now. It returns promptly, even while a silent board is being waited for."""
        if not self._lock.locked():
            checking = threading.Thread(target=self.check, daemon=True)
            checking.start()
            checking.join(CHECK_SECONDS)
        since = self._busy_since
        is_silent = since is not None and time.monotonic() - since > SILENT_SECONDS
        return self.fault or ("The board is not answering." if is_silent else None)

    def ask(self, inputs: Array) -> BoardAnswer | None:
        """For one encoded sample. With None, `fault` has the cause."""

        def job(link: Link) -> BoardAnswer:
            (reply,) = link.run(inputs[None])
            expected = (self._sync.lessons if self._sync else self._fixed).run(inputs[None])
            differs = differences(expected, reply.scores[None], np.array([reply.best])).any()
            return BoardAnswer(reply, link.emulated, bool(differs))

        return self._attempt(job)

    def relabel(self, lesson: Lesson) -> None:
        """Takes back what its picture has taught under other labels, and adds the lesson if the board can learn it."""
        kept = tuple(each for each in self.lessons if each.picture != lesson.picture or each.label == lesson.label)
        self.lessons = (*kept, lesson) if lesson.label in self.teachable else kept

    def _attempt(self, job: Callable[[Link], Outcome]) -> Outcome | None:
        with self._lock:
            self._busy_since = time.monotonic()
            try:
                link = self._link = self._link or self._connect()
                sync = self._updated_sync()
                outcome = sync.run(link, lambda: job(link)) if sync else job(link)
            except (MlptoolError, OSError) as error:
                self.close()
                is_unplugged = isinstance(error, PortLost | OSError)
                self.fault = "The board was unplugged. Plug it in again." if is_unplugged else str(error)
                return None
            finally:
                self._busy_since = None
            self.fault = None
            self.description = f"{link.board_name} {'(emulated)' if link.emulated else f'on {link.port}'}"
            return outcome

    def _updated_sync(self) -> LessonSync | None:
        if self._sync:
            lessons = self.lessons
            if lessons[: len(self._synced)] != self._synced:  # a lesson cannot be unlearned by itself
                self._sync, self._synced = LessonSync(self._fixed), ()
            for lesson in lessons[len(self._synced) :]:
                self._drill(self._sync, lesson)
            self._synced = lessons
        return self._sync

    def _drill(self, sync: LessonSync, lesson: Lesson) -> None:
        """Until the answer is right, since the board's rule goes only part of the way each time."""
        for _ in range(MOST_REPEATS):
            sync.add(lesson.inputs, lesson.label)
            if self._fixed.model.output_names[sync.lessons.run(lesson.inputs).argmax()] == lesson.label:
                return
