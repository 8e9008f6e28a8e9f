"""The samples that training never saw, kept beside the model for `export`, `test` and `report`."""

import hashlib
from pathlib import Path

from mlptool_trainer.archive import read_archive, write_archive
from mlptool_trainer.data.dataset import Dataset
from mlptool_trainer.model import Model
from mlptool_trainer.model_file import model_arrays

MAX_HELD_OUT_BYTES = 1 << 33


def held_out_path(model_path: Path) -> Path:
    return model_path.with_name(model_path.name.removesuffix(".npz") + ".held-out.npz")


def save_held_out(model_path: Path, model: Model, samples: Dataset) -> None:
    """`samples.notes` are shown wherever the samples are scored: say there if they were not really held out."""
    header = {"model": _digest(model), "notes": samples.notes}
    write_archive(held_out_path(model_path), "held-out", header, {"x": samples.x, "y": samples.y})


def load_held_out(model_path: Path, model: Model) -> Dataset | None:
    """None if there is no such file, or if it belongs to another model, which this one may have learned from."""
    path = held_out_path(Path(model_path))
    if not path.exists():
        return None
    with read_archive(path, "held-out", MAX_HELD_OUT_BYTES) as (header, arrays):
        if header["model"] != _digest(model):
            return None
        x, y = arrays["x"], arrays["y"]
        if x.shape != (len(y), model.sizes[0]):
            raise ValueError("the samples do not fit the model")
        return Dataset(x, y, model.labels is None, sample_format=model.sample_format, notes=tuple(header["notes"]))


def _digest(model: Model) -> str:
    digest = hashlib.sha256()
    for array in model_arrays(model).values():
        digest.update(array.tobytes())
    return digest.hexdigest()
