"""Reading whatever a user names."""

from pathlib import Path

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.data import idx
from mlptool_trainer.data.dataset import Dataset
from mlptool_trainer.data.options import ReadOptions as ReadOptions
from mlptool_trainer.data.pixels import resized
from mlptool_trainer.data.sample_format import SampleFormat
from mlptool_trainer.model import Model


def read_training_data(path: Path | None, options: ReadOptions | None = None) -> tuple[Dataset, Dataset | None]:
    options = options or ReadOptions()
    if path is not None and path.is_dir():
        parts = [idx.read_pair(*files) for _, files in sorted(idx.find_parts(path).items(), reverse=True)]
        sets = [Dataset(x.reshape(len(x), -1), y, sample_format=SampleFormat(x.shape[1:])) for x, y in parts]
        sets = [resized(part, options.size) if options.size else part for part in sets]
        return sets[0], sets[1]
    if path is not None:
        table = np.loadtxt(path, delimiter=",", skiprows=1)
        return Dataset(table[:, :-1], table[:, -1].astype(np.int64)), None
    table = np.loadtxt(Path(__file__).with_name("digits.csv.gz"), np.uint8, delimiter=",")
    return Dataset(table[:, :-1], table[:, -1].astype(np.int64), sample_format=SampleFormat((8, 8), pixel_max=16)), None


def read_test_data(path: Path, model: Model) -> Dataset:
    shape = model.sample_format.image_shape
    data, test = read_training_data(path, ReadOptions(size=shape))
    return test or data


def read_samples(path: Path, model: Model) -> Array:
    return read_test_data(path, model).x
