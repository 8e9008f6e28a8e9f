"""Giving each column of a table its role: chosen for training, or matched to those that a model was trained on."""

import re
from dataclasses import dataclass

import numpy as np

from mlptool_trainer.data.dataset import changes
from mlptool_trainer.data.labels import guess_task
from mlptool_trainer.data.logs.shapes import MOST_LINES
from mlptool_trainer.data.options import ReadOptions
from mlptool_trainer.data.tables.bookkeeping import Purpose, purpose_of
from mlptool_trainer.data.tables.cells import (
    CLASS_NAMES,
    LABEL_NAMES,
    RECORDING_NAME,
    REMARK_NAME,
    is_missing,
    is_time_name,
    name_key,
)
from mlptool_trainer.data.tables.table import Table
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.model.fault_names import names_fault, names_normal
from mlptool_trainer.model.sample_format import SampleFormat
from mlptool_trainer.wording import listed

_ROWS_TO_TELL = 100_000
_TRUTH_TABLE_ROWS = 8  # its label is last, though every column looks like classes


@dataclass(frozen=True)
class ColumnRoles:
    features: list[int]
    labels: list[int]  # none if the file's name is the label, or if there is none
    recording: int | None = None
    notes: tuple[str, ...] = ()
    group: int | None = None

    def letters(self, width: int) -> str:
        letters = (
            {self.recording: "R", self.group: "G"} | dict.fromkeys(self.features, "F") | dict.fromkeys(self.labels, "L")
        )
        return "".join(letters.get(column, "-") for column in range(width))

    def unused(self, table: Table) -> list[int]:
        return sorted(set(range(table.width)) - {*self.features, *self.labels})

    def unused_as(self, table: Table, *purposes: Purpose) -> list[int]:
        """The columns that are neither features nor labels, and look as if they had one of these purposes."""
        return [column for column in self.unused(table) if purpose_of(table, column) in purposes]


@np.errstate(all="ignore")  # cells that are no numbers are reported once their columns are chosen
def choose_columns(table: Table, options: ReadOptions, file_is_class: bool) -> ColumnRoles:
    labels = [table.find(name, "--label") for name in options.label]
    ignored = {table.find(name, "--ignore") for name in options.ignore}
    kept = {table.find(name, "--keep") for name in options.keep}
    recording = table.find(options.recording, "--recording") if options.recording else None
    group = table.find(options.group, "--group") if options.group else None
    if group is not None and group in {*labels, *kept}:
        raise MlptoolError(f"{table.path}: {table.title(group)} is the group, so it cannot be a label or a feature")
    free = [column for column in range(table.width) if column not in {*labels, *ignored, recording, group}]
    purposes = {column: Purpose.REAL if column in kept else purpose_of(table, column) for column in free}
    labels = labels or (_fault_label(table, free) if options.is_all_normal else [])
    labels = labels or named_label(table, free, file_is_class) or ([] if file_is_class else _guessed(table, purposes))

    purposes = {column: purpose for column, purpose in purposes.items() if column not in labels}
    if recording is None:
        recording = next((column for column in purposes if purposes[column] is Purpose.RECORDING), None)
    if group is None:
        group = next((column for column in purposes if purposes[column] is Purpose.SUBJECT), None)
    others = [column for column in purposes if column not in (recording, group)]
    numeric = [column for column in others if column in kept or not _is_text(table, column)]
    features = [column for column in numeric if purposes[column] is Purpose.REAL]
    doubtful = [column for column in numeric if purposes[column] is Purpose.DOUBTFUL]
    if not features and len(doubtful) == 1:  # the x of a curve y = f(x)
        features, doubtful = doubtful, []
    for column in doubtful:
        if (table.names and table.names[column]) or column > 0 or not _says_nothing_of_label(table, labels):
            name = table.option_word(column)
            raise MlptoolError(
                f"{table.path}: {table.title(column)} could be {Purpose.DOUBTFUL.value}; "
                f"give --keep {name} to learn from it, or --ignore {name}"
            )
        purposes[column] = Purpose.ID
    if not features or not (labels or file_is_class):
        hint = f"; to use {table.title(numeric[0])}, give --keep" if numeric and not features else ""
        raise MlptoolError(f"{table.path}: needs a label and at least one column of numbers beside it{hint}")

    if 0 in others and 0 in table.words and not table.names and (file_is_class or options.window > 1):
        _refuse_sensors_in_turn(table)
    notes = [
        f"Left out {table.title(column)}: it looks like {purposes[column].value} (--keep uses it)."
        if column in numeric
        else f"Left out {table.title(column)}: it holds text, and features must be numbers."
        for column in others
        if column not in features
    ]
    if group is not None and not options.group:
        notes.append(f"Group: {table.title(group)}. It is no feature (--keep makes it one, --ignore leaves it out).")
    return ColumnRoles(features, labels, recording, tuple(notes), group)


@np.errstate(all="ignore")
def match_columns(table: Table, form: SampleFormat, features: int, targets: int) -> ColumnRoles:
    """For a model that expects `features` numbers in a row: by name where both have names, else by position."""
    keys = table.keys
    if keys and form.columns:
        wanted = [table.find(name, "the model", by_position=False) for name in form.columns]
        rest = [column for column in range(table.width) if column not in wanted]
        labels = [keys.index(key) for key in map(name_key, form.label_columns) if key in keys]
        if len(labels) != targets:
            labels = named_label(table, rest) if targets == 1 else []
        rest = [column for column in rest if column not in labels]
        recordings = [c for c in rest if form.recording_column and keys[c] == name_key(form.recording_column)]
        recordings += [
            c for c in rest if RECORDING_NAME.fullmatch(keys[c]) and purpose_of(table, c) is Purpose.RECORDING
        ]
        recording = next(iter(recordings), None)
        group = next((c for c in rest if form.group_column and keys[c] == name_key(form.group_column)), None)
        names = [table.names[column] for column in rest if table.names and column not in (recording, group)]
        unused = [name for name in names if name and not is_time_name(name_key(name))]
        notes = (f"Columns not used: {listed(unused)}.",) if unused else ()
        return ColumnRoles(wanted, labels, recording, notes, group)
    for roles in form.roles, form.roles.replace("G", ""), re.sub("[GLR]", "", form.roles):
        having = {role: [column for column, letter in enumerate(roles) if letter == role] for role in "FLRG"}
        if table.width == len(roles) and len(having["F"]) == features:
            recording, group = (next(iter(having[role]), None) for role in "RG")
            return ColumnRoles(having["F"], having["L"], recording, group=group)
    everything = list(range(table.width))
    if table.width == features:
        return ColumnRoles(everything, [])
    if table.width == features + targets:
        last = targets > 1 or (form.roles.endswith("L") and not table.words)
        labels = everything[features:] if last else named_label(table, everything) or [_guess_label(table, everything)]
        return ColumnRoles([column for column in everything if column not in labels], labels)
    raise MlptoolError(f"{table.path}: has {table.width} columns, and the model takes {features} features")


def _guessed(table: Table, purposes: dict[int, Purpose]) -> list[int]:
    """The label, which a column never becomes just because the one after it was left out."""
    if purposes.get(table.width - 1) is Purpose.SUBJECT:  # the job may be to tell people apart
        purposes = purposes | {table.width - 1: Purpose.REAL}
    candidates = [column for column, purpose in purposes.items() if purpose in (Purpose.REAL, Purpose.DOUBTFUL)]
    if len(candidates) > 2 and purposes[candidates[0]] is Purpose.DOUBTFUL:
        del candidates[0]
    if len(candidates) < 2 and len(purposes) < 2:
        return []
    label = _guess_label(table, candidates or list(purposes))
    last = max((c for c in purposes if c not in table.words and not np.isnan(table.values[0, c])), default=label)
    if label not in table.words and last not in (*candidates, label):
        raise MlptoolError(
            f"{table.path}: {table.title(last)} looks like {purposes[last].value}, but stands where a label would; "
            "name the label with --label"
        )
    # Before another column is taken for an amount: a person, or the name of the only class, may be the label.
    rivals = [0] if purposes.get(0) is Purpose.SUBJECT else []
    rivals += [c for c in candidates[:1] + candidates[-1:] if c in table.words and not _is_named_remark(table, c)]
    if rivals and not _holds_classes(table, label):
        raise MlptoolError(
            f"{table.path}: {table.title(rivals[0])} or {table.title(label)} could be the label; name it with --label"
        )
    return [label]


def _refuse_sensors_in_turn(table: Table) -> None:
    """Where they take strict turns, the lines have been joined into one reading already."""
    words, codes = table.texts(0)
    if 1 < len(words) <= MOST_LINES < np.count_nonzero(changes(codes)):
        raise MlptoolError(
            f"{table.path}: its lines begin with {listed(words, 3)} in no fixed order. If those are sensors, print "
            "all of them in each reading; if not, give --ignore 1"
        )


def _is_text(table: Table, column: int) -> bool:
    """Cells such as "12 kg" are not: they are a feature that needs mending."""
    if column not in table.words:
        return False
    words = table.words[column]
    begin_as_numbers = any(words) and all(word[:1].isdigit() or word[:1] in "-+.$€£" for word in words[:100])
    return not begin_as_numbers or purpose_of(table, column) is not Purpose.REAL


def _says_nothing_of_label(table: Table, labels: list[int]) -> bool:
    """Whether each quarter of the table has at least an eighth of each class, so that a row's place tells no label."""
    if not labels:
        return True
    _, classes = table.texts(labels[0])
    totals = np.bincount(classes)
    return all(np.all(8 * np.bincount(part, minlength=len(totals)) >= totals) for part in np.array_split(classes, 4))


def named_label(table: Table, free: list[int], file_is_class: bool = False) -> list[int]:
    keys = table.keys
    axes = file_is_class or "z" in keys or "x" in keys
    for names in (LABEL_NAMES, set() if axes else {"y"}):
        matches = [column for column in free if keys and keys[column] in names]
        if len(matches) > 1:
            raise MlptoolError(f"any of {listed([keys[c] for c in matches])} could be the label; name it with --label")
        if matches:
            return matches
    return []


def _fault_label(table: Table, free: list[int]) -> list[int]:
    """The column that marks faults, by its name or by its words. An anomaly model must not learn it as an input."""
    for column in free:
        name, words = table.names[column] if table.names else "", table.words.get(column, ())
        is_named = (names_fault(name) or names_normal(name)) and _holds_classes(table, column)
        if is_named or (any(map(names_fault, words)) and not _is_remark(table, column)):
            return [column]
    return []


def _guess_label(table: Table, free: list[int]) -> int:
    wordy = [column for column in free if column in table.words and not _is_remark(table, column)]
    free = [column for column in free if column in wordy or column not in table.words] or free
    if len(wordy) == 1 and wordy[0] in (free[0], free[-1]):
        return wordy[0]
    first, last = (wordy[0], wordy[-1] if len(wordy) > 1 else free[-1]) if wordy else (free[0], free[-1])
    if not wordy:
        if not _is_class_like(table, first) or len(table.values) <= _TRUTH_TABLE_ROWS:
            return last
        if not _is_class_like(table, last):
            # A leading count or flag may be a feature of a regression, unless the rows are sorted by it.
            alone = not table.names and not any(_is_class_like(table, column) for column in free[1:])
            if alone or _is_sorted_into_runs(table, first):
                return first
        elif _is_sorted_into_runs(table, last) and not _is_sorted_into_runs(table, first):
            return last
    raise MlptoolError(
        f"{table.path}: {table.title(first)} or {table.title(last)} could be the label; "
        "name it with --label (a name, a number, first or last)"
    )


def _holds_classes(table: Table, column: int) -> bool:
    return column in table.words or _is_class_like(table, column)


def _is_remark(table: Table, column: int) -> bool:
    return _is_named_remark(table, column) or len(table.words[column]) == 1


def _is_named_remark(table: Table, column: int) -> bool:
    return table.names is not None and REMARK_NAME.fullmatch(table.keys[column]) is not None


def _is_class_like(table: Table, column: int) -> bool:
    values = table.values[:: len(table.values) // _ROWS_TO_TELL + 1, column]
    values = values[np.isfinite(values)]
    if len(values) == 0 or np.ptp(values) == 0:
        return False
    task = guess_task(values)
    return task == "classification" or (task is None and bool(np.ptp(values) < 100))


def _is_sorted_into_runs(table: Table, column: int) -> bool:
    values = table.values[:, column]
    return int(np.count_nonzero(np.diff(values))) + 1 == len(np.unique(values))


def choose_task(table: Table, labels: list[int], task: str | None) -> str:
    if len(labels) > 1:
        if task == "classification":
            raise MlptoolError("classification takes one --label column; several are for regression")
        return "regression"
    (column,) = labels
    if task or column in table.words:
        return task or "classification"
    values = table.values[:, column]
    strays = list(table.strays.get(column, {}).values())
    are_names = len(strays) > len(set(strays)) and not any(is_missing(text) or text[0] == "#" for text in strays)
    if are_names and guess_task(np.append(values[np.isfinite(values)], 0)) != "regression":
        return "classification"  # such as 0 to 9 and A to F, or 1, 2 and 10+
    values = table.numbers(labels)[:, 0]
    values = values[:: len(values) // _ROWS_TO_TELL | 1]
    named_as_class = table.names and table.keys[column] in CLASS_NAMES
    task = guess_task(values)
    if task is None or (task == "regression" and named_as_class and not np.any(values % 1)):
        raise MlptoolError(
            f"{table.path}: the {len(np.unique(values))} whole numbers in {table.title(column)} could be classes or "
            "amounts; give --task classification or --task regression"
        )
    return task
