"""Edge Impulse's exports: a JSON or CBOR file for each recording, and the list of labels that comes with them."""

import json
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from mlptool_trainer.data import limits
from mlptool_trainer.data.recording import LabelledSpan
from mlptool_trainer.data.tables.table import Table
from mlptool_trainer.data.text import read_text
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.model.sample_format import LOWEST_SOUND_RATE

LABELS_FILES = ("info.labels", "structured_labels.labels")
NO_LABEL = "testing"  # of what was recorded to try a model live
_HEAD_BYTES = 4096


def is_recording(path: Path) -> bool:
    if path.suffix.lower() not in (".json", ".cbor"):
        return False
    with path.open("rb") as file:
        return path.suffix.lower() == ".cbor" or b'"payload"' in file.read(_HEAD_BYTES)


def is_microphone(path: Path) -> bool:
    return is_recording(path) and _is_microphone(path, path.stat().st_mtime_ns, path.stat().st_size)


@lru_cache(maxsize=1 << 16)
def _is_microphone(path: Path, *_version: int) -> bool:
    table = read_recording(path)
    is_named = any(word in key for key in table.keys for word in ("audio", "mic", "sound"))
    return table.width == 1 and is_named and (table.rate or 0) >= LOWEST_SOUND_RATE


def read_recording(path: Path) -> Table:
    try:
        payload = _load(path)["payload"]
        names = tuple(str(sensor["name"]) for sensor in payload["sensors"])
        values = np.array(payload["values"], np.float64)
        values = values.reshape(len(values), len(names))
        interval = float(payload.get("interval_ms") or 0)
    except (LookupError, TypeError, ValueError, OverflowError) as error:
        raise MlptoolError(
            f"{path}: expected Edge Impulse's format, with a number for each sensor in each row"
        ) from error
    if not values.size:
        raise MlptoolError(f"{path}: found no rows of numbers")
    limits.check_samples(path, len(values), len(names), 8)
    rate = 1000 / interval if 0 < interval < np.inf else None
    limits.check(path, round(min(rate or 0, limits.MAGNITUDE)), limits.SOUND_RATE, "readings a second")
    return Table(path, names, values, np.arange(1, len(values) + 1), rate=rate)


def listed_labels(folder: Path) -> dict[str, str | tuple[LabelledSpan, ...]]:
    """By the name of the file: its label, or its labelled spans. An export's list may also lie above its parts."""
    labels: dict[str, str | tuple[LabelledSpan, ...]] = {}
    for path in (folder.parent / LABELS_FILES[0], *(folder / name for name in LABELS_FILES)):
        if not path.is_file():
            continue
        try:
            listing = _load(path)
            labels |= {name: _spans(spans) for name, spans in listing.get("structuredLabels", {}).items()}
            for entry in listing["files"] if path.name == LABELS_FILES[0] else ():
                file, label = Path(entry["path"]), entry["label"]
                if path.parent == folder or file.parent.name == folder.name:
                    is_several = label["type"] == "multi-label"
                    labels[file.name] = _spans(label["labels"]) if is_several else str(label.get("label", NO_LABEL))
        except (LookupError, TypeError, AttributeError, ValueError, OverflowError) as error:
            raise MlptoolError(
                f"{path}: is not Edge Impulse's list of labels; remove it to use the files' names"
            ) from error
    return labels


def listed_spans(files: list[Path]) -> dict[Path, tuple[LabelledSpan, ...]]:
    """Of those files that have several labels."""
    listed = {folder: listed_labels(folder) for folder in {file.parent for file in files}}
    return {file: spans for file in files if isinstance(spans := listed[file.parent].get(file.name), tuple)}


def _spans(entries: list[dict[str, Any]]) -> tuple[LabelledSpan, ...]:
    spans = sorted(
        LabelledSpan(int(each["startIndex"]), int(each["endIndex"]) + 1, str(each["label"])) for each in entries
    )
    if not spans or not all(0 <= span.start < span.stop for span in spans):
        raise ValueError("a span is empty")
    return tuple(spans)


def _load(path: Path) -> Any:
    if path.suffix.lower() != ".cbor":
        try:
            return json.loads(read_text(path).text)
        except (ValueError, RecursionError) as error:
            raise MlptoolError(f"{path}: is cut or damaged JSON ({error})") from error
    import cbor2  # few data sets need it

    limits.check(path, path.stat().st_size, limits.TEXT_BYTES, "bytes")
    try:
        return cbor2.loads(path.read_bytes())
    except (cbor2.CBORError, RecursionError) as error:
        raise MlptoolError(f"{path}: is cut or damaged CBOR ({error})") from error
