"""Which column of a table is the label, and whether it holds classes or amounts."""

import numpy as np

from mlptool_trainer.data.labels import guess_task
from mlptool_trainer.data.tables.cells import is_missing
from mlptool_trainer.data.tables.names import CLASS_NAMES, LABEL_NAMES, REMARK_NAME
from mlptool_trainer.data.tables.table import Table
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.model.fault_names import names_fault, names_normal
from mlptool_trainer.wording import listed

_ROWS_TO_TELL = 100_000
_TRUTH_TABLE_ROWS = 8  # its label is last, though every column looks like classes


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


def fault_label(table: Table, free: list[int]) -> list[int]:
    """The column that marks faults, by its name or by its words. An anomaly model must not learn it as an input."""
    for column in free:
        name, words = table.names[column] if table.names else "", table.words.get(column, ())
        is_named = (names_fault(name) or names_normal(name)) and holds_classes(table, column)
        if is_named or (any(map(names_fault, words)) and not _is_remark(table, column)):
            return [column]
    return []


def guess_label(table: Table, free: list[int]) -> int:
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


def holds_classes(table: Table, column: int) -> bool:
    return column in table.words or _is_class_like(table, column)


def _is_remark(table: Table, column: int) -> bool:
    """Text that is the same all through, or named as a remark."""
    named = table.names is not None and REMARK_NAME.fullmatch(table.keys[column]) is not None
    return named or len(table.words[column]) == 1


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
