"""Labels: their type, whether they are classes at all, and whether a model knows them."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.data import limits
from mlptool_trainer.data.schema import Schema
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.model.task import Classification
from mlptool_trainer.wording import listed, quoted

# How many different whole numbers are taken for classes.
_DIGITS = 10  # even with one sample of each, if they count up from 0 or 1
_FEW_CLASSES = 12
MOST_LIKELY_CLASSES = 50
_MOST_NUMBERED_CLASSES = 100


def typed(source: object, texts: Sequence[str], codes: Array) -> Array:
    """Each sample's label: whole numbers if all are, else text."""
    if len(texts) > limits.CLASSES:
        raise MlptoolError(
            f"{source}: {len(texts):,} different labels, and the limit is {limits.CLASSES:,}; "
            "check --label, or give --task regression"
        )
    limits.check(source, max(map(len, texts)), limits.LABEL_CHARACTERS, "characters in a label")
    if all(re.fullmatch(r"[-+]?\d{1,18}", text) for text in texts) and len(set(map(int, texts))) == len(texts):
        return np.array([int(text) for text in texts], np.int64)[codes]
    limits.check_samples(source, len(codes), max(map(len, texts)), 4)
    return np.asarray(np.array(texts)[codes])


def known(schema: Schema, texts: Sequence[str], codes: Array, place: Callable[[int], str]) -> Array:
    """Each sample's label as the model spells it. Other labels stay as they are, if the schema allows them."""
    assert isinstance(schema.task, Classification)
    labels = schema.task.labels
    index = {_spelling(str(label)): i for i, label in enumerate(labels)} | {str(v): i for i, v in enumerate(labels)}
    found = np.array([index.get(text, index.get(_spelling(text), -1)) for text in texts])[codes]
    if schema.allows_other_labels and (found < 0).any():
        return np.where(found < 0, np.array(texts)[codes], labels.astype(str)[found])
    if (found < 0).any():
        row = int(np.argmax(found < 0))
        raise MlptoolError(
            f"{place(row)}: unknown label {quoted(texts[codes[row]])}; the model knows {listed(list(map(str, labels)))}"
        )
    return np.asarray(labels[found])


def distinct(labels: Sequence[str] | Array) -> tuple[list[str], Array]:
    """The different labels as text, and each sample's index among them."""
    texts, codes = np.unique(np.asarray(labels), return_inverse=True)
    texts = np.char.decode(texts, errors="replace") if texts.dtype.kind == "S" else texts
    return [_spelling(str(text)) if texts.dtype.kind == "f" else str(text) for text in texts], codes


def _spelling(text: str) -> str:
    match = re.fullmatch(r"\+?(-?)0*(\d+)(\.0*)?", text)
    return match[1] + match[2] if match else text


def guess_task(values: Array) -> str | None:
    """For a column of numbers; None where it could be either."""
    if np.any(values[:1000] % 1) or np.any((levels := np.unique(values)) % 1):  # the first few mostly settle it
        return "regression"
    count, repeats = len(levels), len(values) / len(levels)
    are_numbered = levels[0] in (0, 1) and levels[-1] - levels[0] == count - 1
    if are_numbered and (count <= _DIGITS or (count <= _MOST_NUMBERED_CLASSES and repeats >= 2)):
        return "classification"
    if count <= _FEW_CLASSES and repeats >= 3:
        return "classification"
    return "regression" if count > MOST_LIKELY_CLASSES or repeats < 2 else None
