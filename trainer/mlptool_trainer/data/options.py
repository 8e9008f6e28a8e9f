"""What a user can say about their data, where the readers cannot tell or have told wrong."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

TABLE_OPTIONS = ("label", "ignore", "keep", "recording", "group", "decimal", "sensors")
WINDOW_OPTIONS = ("window", "sample_rate", "background")  # for tables and sound
LABEL_TASKS = ("classification", "regression")
TASKS = (*LABEL_TASKS, "anomaly")


@dataclass(frozen=True)
class ReadOptions:
    label: tuple[str, ...] = ()  # columns, each by name, by number from 1, or "first" or "last"
    task: str | None = None  # one of TASKS
    ignore: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()  # features that look like a row number or a time
    recording: str | None = None
    group: str | None = None
    sensors: tuple[str, ...] = ()  # the tables to join, in folders that have one for each sensor
    background: tuple[str, ...] = ()  # the classes that are no event, if not those with usual names
    window: int = 1
    step: int | None = None
    sample_rate: float | None = None  # readings per second
    strokes: bool = False  # the rows are pen points, as with --features strokes
    rejecting: bool = False  # test data may have labels of its own, as with --reject
    size: tuple[int, int] | None = None  # rows, columns
    plain: bool = False  # look for no ink in images, and for no events in recordings
    encoding: str | None = None
    decimal: str | None = None  # "." or ","
    add: tuple[Path, ...] = ()  # more training data, read the way the first was

    @property
    def is_all_normal(self) -> bool:
        """Then the data needs no labels."""
        return self.task == "anomaly"

    @property
    def label_task(self) -> str | None:
        """What a label holds, if the user has said."""
        return "classification" if self.is_all_normal or (self.rejecting and not self.task) else self.task

    @property
    def allows_other_labels(self) -> bool:
        return self.is_all_normal or self.rejecting

    def given(self) -> dict[str, Any]:
        """The options that are not at their defaults."""
        values = {field: getattr(self, field.name) for field in fields(self)}
        return {field.name: value for field, value in values.items() if value != field.default}
