"""The file beside a model: the samples that it was scored on, and what `--resume` must know to keep them honest."""

import hashlib
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from mlptool_trainer.arrays import Array, spread
from mlptool_trainer.data.damage import Doubt
from mlptool_trainer.data.dataset import BUNDLED_DIGITS, Dataset, Provenance
from mlptool_trainer.data.options import ReadOptions
from mlptool_trainer.data.recording import LabelledSpan, Recording
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.model.archive import ArchiveKind, Header
from mlptool_trainer.model.float_model import Model
from mlptool_trainer.model.task import Regression

HELD_OUT_FILE = ArchiveKind("held-out", version=2, max_bytes=1 << 33)
_KEPT_SECONDS, _KEPT_BYTES = 1200, 20_000_000  # of whole recordings: of sound, and of a log
_SHORT = 4  # windows; such a recording is kept whole or not at all
_KEPT_DOUBTS = 44  # for the report
_DIGEST_ARRAYS = ("learned", "held", "neighbours", "subjects")


@dataclass(frozen=True)
class Origin:
    """Where a model's data came from, and how it was read."""

    data: Path
    options: ReadOptions
    test: Path | None


def _no_digests() -> Array:
    return np.empty(0, np.uint64)


@dataclass(frozen=True)
class DataHistory:
    """What a model has met in all its runs of training. The default is that of a model of which nothing is known."""

    origin: Origin | None = None  # of the last run
    learned: Array = field(default_factory=_no_digests)  # sorted fingerprints
    held: Array = field(default_factory=_no_digests)  # sorted digests of the held-out samples, which it never learned
    neighbours: Array = field(default_factory=_no_digests)  # of those beside them, which are not learned either
    is_complete: bool = False  # it has learned nothing else
    subjects: Array = field(default_factory=_no_digests)  # sorted digests of those that it learned from


def held_out_path(model_path: Path) -> Path:
    return model_path.with_name(model_path.name.removesuffix(".npz") + ".held-out.npz")


def save_held_out(
    model_path: Path,
    model: Model,
    samples: Dataset,
    history: DataHistory | None = None,
    doubts: Mapping[Doubt, Array | None] | None = None,
) -> None:
    """`samples.notes` are shown wherever the samples are scored: say there if they were not really held out."""
    folder, history = _folder(model_path), history or DataHistory()
    header: Header = {
        "model": _digest(model),
        "notes": samples.notes,
        "origin": history.origin and _origin_to_json(history.origin, folder),
        "complete": history.is_complete,
    }
    arrays = {"x": samples.x, "y": samples.y} | {name: getattr(history, name) for name in _DIGEST_ARRAYS}
    if places := samples.provenance:
        used, arrays["file_numbers"] = np.unique(places.numbers, return_inverse=True)
        files, arrays["rows"] = places.files, places.rows
        header["files"] = [_stored(files[number], folder) for number in used]
    if kept := _some_recordings(samples):
        header["recordings"] = [_recording_to_json(each, folder) for each in kept]
        arrays["readings"] = np.concatenate([each.readings for each in kept])
        if not kept[0].is_sound:
            arrays["reading_rows"] = np.concatenate([np.asarray(each.rows) for each in kept])
    if shown := [(doubt, sample) for doubt, sample in (doubts or {}).items() if sample is not None][:_KEPT_DOUBTS]:
        header["doubts"] = [asdict(doubt) | {"file": _stored(doubt.file, folder)} for doubt, _ in shown]
        arrays["doubted"] = np.array([sample for _, sample in shown])
    HELD_OUT_FILE.write(held_out_path(model_path), header, arrays)


def load_held_out(model_path: Path, model: Model) -> Dataset | None:
    """None if there is no such file, or if it belongs to another model, which this one may have learned from."""
    with _opened(model_path, model) as (header, arrays):
        if not header:
            return None
        x, y, provenance = arrays["x"], arrays["y"], None
        if x.shape != (len(y), model.sample_length):
            raise ValueError("the samples do not fit the model")
        if "files" in header:
            folder = _folder(model_path)
            files = tuple(_found(file, folder) for file in header["files"])
            provenance = Provenance(files, arrays["file_numbers"], arrays["rows"])
        regression, notes = isinstance(model.task, Regression), tuple(header["notes"])
        return Dataset(x, y, regression, sample_format=model.sample_format, notes=notes, provenance=provenance)


def load_held_out_recordings(model_path: Path, model: Model) -> list[Recording]:
    """Whole ones from which the held-out windows were cut, for scoring a stream. Older files have none."""
    recordings, start, folder = list[Recording](), 0, _folder(model_path)
    with _opened(model_path, model) as (header, arrays):
        for number, entry in enumerate(header.get("recordings", ())):
            own = slice(start, start := start + entry["length"])
            spans = tuple(LabelledSpan(*span) for span in entry["spans"])
            rows = arrays["reading_rows"][own] if "reading_rows" in arrays else None
            file, rate = _found(entry["file"], folder), model.sample_format.rate
            recordings.append(Recording(file, arrays["readings"][own], rate, spans, number, rows, entry["first"]))
    return recordings


def load_doubts(model_path: Path, model: Model) -> list[tuple[Doubt, Array]]:
    """The first of those that training found, each with a sample that shows it. A damaged file gives none."""
    with suppress(MlptoolError), _opened(model_path, model) as (header, arrays):
        if "doubts" in header:
            doubts = (Doubt(**each | {"file": _found(each["file"], _folder(model_path))}) for each in header["doubts"])
            return list(zip(doubts, arrays["doubted"].reshape(-1, model.sample_length), strict=True))
    return []


def load_history(model_path: Path, model: Model) -> DataHistory:
    with _opened(model_path, model) as (header, arrays):
        if not header or header["version"] == 1:
            return DataHistory()
        origin = header["origin"] and _origin_from_json(header["origin"], _folder(model_path))
        digests = {name: arrays[name].astype(np.uint64, casting="equiv").ravel() for name in _DIGEST_ARRAYS}
        return DataHistory(origin, is_complete=bool(header["complete"]), **digests)


def load_origin(model_path: Path, model: Model) -> Origin | None:
    return usable_history(model_path, model).origin


def usable_history(model_path: Path, model: Model) -> DataHistory:
    """For callers that can do without it, so a damaged file is no failure."""
    with suppress(MlptoolError):
        return load_history(model_path, model)
    return DataHistory()


@contextmanager
def _opened(model_path: Path, model: Model) -> Iterator[tuple[Header, Mapping[str, Array]]]:
    """The header is empty if this model has no such file."""
    path = held_out_path(Path(model_path))
    if not path.exists():
        yield {}, {}
        return
    with HELD_OUT_FILE.read(path) as (header, arrays):
        yield header if header["model"] == _digest(model) else {}, arrays


def _folder(model_path: Path) -> Path:
    return held_out_path(Path(model_path)).resolve().parent


def _some_recordings(samples: Dataset) -> list[Recording]:
    """If there are too many, the short ones get half of the room, and each long one is cut to its share of the rest."""
    recordings = [] if samples.regression else samples.whole_recordings()
    if not recordings:
        return []
    form, reading = samples.sample_format, recordings[0].readings[0]
    room = _KEPT_SECONDS * form.sound_rate if recordings[0].is_sound else _KEPT_BYTES // reading.nbytes
    lengths = np.array([len(each.readings) for each in recordings])
    is_long = lengths > _SHORT * form.window
    short = np.flatnonzero(~is_long)
    share = min(max(room / 2, room - lengths[is_long].sum()) / max(lengths[short].sum(), 1), 1)
    short = short[spread(len(short), int(share * len(short)))]
    share = min((room - lengths[short].sum()) / max(lengths[is_long].sum(), 1), 1)
    kept = {place: recordings[place] for place in short.tolist()}
    kept |= {
        k: recordings[k].part(0, max(int(share * lengths[k]), form.window)) for k in np.flatnonzero(is_long).tolist()
    }
    return [kept[place] for place in sorted(kept)]


def _recording_to_json(recording: Recording, folder: Path) -> Header:
    spans = [(int(start), int(stop), np.asarray(label).item()) for start, stop, label in recording.spans]
    return {
        "file": _stored(recording.path, folder),
        "length": len(recording.readings),
        "first": recording.first,
        "spans": spans,
    }


def _stored(path: Path, folder: Path) -> str | None:
    """Relative, so that a project's folder can be moved; on Windows, another drive has no relative path."""
    if path == BUNDLED_DIGITS:
        return None
    path = _resolved(path)
    return (Path(os.path.relpath(path, folder)) if path.drive == folder.drive else path).as_posix()


def _found(stored: str | None, folder: Path) -> Path:
    if stored is None:
        return BUNDLED_DIGITS
    path, here = _resolved(folder / stored), Path.cwd().resolve()
    return path.relative_to(here) if path.is_relative_to(here) else path


def _resolved(path: Path) -> Path:
    """A file that is a link keeps its own name, which is the one that the user knows."""
    return path.parent.resolve() / path.name if path.is_file() else path.resolve()


def _origin_to_json(origin: Origin, folder: Path) -> Header:
    return {
        "data": _stored(origin.data, folder),
        "options": replace(origin.options, add=()).given(),
        "add": [_stored(path, folder) for path in origin.options.add],
        "test": origin.test and _stored(origin.test, folder),
    }


def _origin_from_json(fields: Header, folder: Path) -> Origin:
    options: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value for name, value in fields["options"].items()
    }
    add, test = tuple(_found(path, folder) for path in fields["add"]), fields["test"] and _found(fields["test"], folder)
    return Origin(_found(fields["data"], folder), ReadOptions(**options, add=add), test)


def _digest(model: Model) -> str:
    digest = hashlib.sha256()
    for array in model.arrays().values():
        digest.update(array.tobytes())
    return digest.hexdigest()
