import gzip
import io
import json
import struct
import tracemalloc
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_digits

from mlptool_trainer.data.dataset import BUNDLED_DIGITS
from mlptool_trainer.data.options import ReadOptions
from mlptool_trainer.data.reading import read_training_data
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.model.sample_format import SampleFormat
from support.reading import read_like

DIGITS = load_digits()
IMAGES, LABELS = DIGITS.images[:60].astype(np.uint8) * 15, DIGITS.target[:60]
X, Y = np.random.default_rng(0).normal(size=(30, 4)), np.arange(30) % 3


def idx_bytes(array):
    return struct.pack(f">{1 + array.ndim}I", 0x800 + array.ndim, *array.shape) + array.astype(np.uint8).tobytes()


def npz_bytes(**arrays):
    np.savez_compressed(file := io.BytesIO(), **arrays)
    return file.getvalue()


@pytest.fixture
def mnist(tmp_path):
    (tmp_path / "train-images-idx3-ubyte.gz").write_bytes(gzip.compress(idx_bytes(IMAGES[:40])))
    (tmp_path / "train-labels-idx1-ubyte").write_bytes(idx_bytes(LABELS[:40]))
    (tmp_path / "t10k-images.idx3-ubyte").write_bytes(idx_bytes(IMAGES[40:]))
    (tmp_path / "t10k-labels.idx1-ubyte").write_bytes(idx_bytes(LABELS[40:]))
    return tmp_path


def test_the_bundled_digits_are_those_of_scikit_learn(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dataset, test = read_training_data(None)
    assert np.array_equal(dataset.x, DIGITS.data)
    assert np.array_equal(dataset.y, DIGITS.target)
    assert test is None
    assert "Alpaydin" in dataset.notes[0]
    form = dataset.sample_format
    assert SampleFormat.from_json(json.loads(json.dumps(form.to_json()))) == form
    with pytest.raises(MlptoolError):
        SampleFormat.from_json(form.to_json() | {"window": 0})


def test_an_mnist_folder_has_its_own_test_part(mnist):
    train, test = read_training_data(mnist, ReadOptions(size=(4, 4)))
    means = IMAGES.reshape(60, 4, 2, 4, 2).mean(axis=(2, 4)).reshape(60, 16)
    assert np.abs(np.concatenate([train.x, test.x]) - means).max() <= 0.5
    assert np.array_equal(test.y, LABELS[40:])
    assert np.array_equal(read_like(mnist, train).x, test.x)
    assert len(read_training_data(mnist / "t10k-images.idx3-ubyte")[0].x) == 20


def test_a_table_of_pixels_is_seen_as_images(tmp_path):
    np.savetxt(path := tmp_path / "d.csv", np.c_[DIGITS.data, DIGITS.target], "%d", ",")
    assert read_training_data(path)[0].sample_format.ink == read_training_data(BUNDLED_DIGITS)[0].sample_format.ink
    assert read_training_data(path, ReadOptions(plain=True))[0].sample_format.image_shape is None
    small, _ = read_training_data(path, ReadOptions(size=(4, 4)))
    assert np.array_equal(read_like(path, small).x, small.x)


@pytest.mark.parametrize(
    "arrays",
    [
        {"x": X, "y": Y},
        {"X": X, "y": Y.astype(float)},
        {"data": X, "target": np.eye(3)[Y]},
        {"arr_0": X, "arr_1": Y[:, None]},
        {"x_train": X, "y_train": Y, "x_test": X[:3], "y_test": Y[:3]},
        {"table": np.c_[X, Y]},
    ],
)
def test_npz_files(tmp_path, arrays):
    (path := tmp_path / "d.npz").write_bytes(npz_bytes(**arrays))
    dataset, test = read_training_data(path)
    assert np.array_equal(dataset.x, X)
    assert dataset.y.tolist() == Y.tolist()
    assert (test is not None) == ("x_test" in arrays)


@pytest.mark.parametrize("stored", [np.uint8, np.int16, np.float64])
def test_readings_are_bytes_only_if_they_were_stored_so(tmp_path, stored):
    windows = np.random.default_rng(0).integers(2, 41, (30, 20, 3)).astype(stored)
    np.savez(tmp_path / "windows.npz", x=windows, y=Y)
    np.savez(tmp_path / "rows.npz", x=windows[:, 0], y=Y)
    np.save(tmp_path / "table.npy", np.c_[windows[:, 0], Y].astype(stored))
    for path in tmp_path.iterdir():
        assert (read_training_data(path)[0].x.dtype == np.uint8) == (stored == np.uint8)


def test_an_npy_file_is_a_table(tmp_path):
    np.save(path := tmp_path / "d.npy", np.c_[Y, X])
    assert np.array_equal(read_training_data(path)[0].x, X)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x": X, "y": Y.astype(object)}, "object"),
        ({"x": X, "y": Y[:5]}, r"\b30\b"),
        ({"p": X, "q": Y}, "p, q"),
        ({"x": np.where(X[4, 2] == X, np.nan, X), "y": Y}, "sample 5, column 3"),
    ],
)
def test_faulty_npz_files(tmp_path, arrays, message):
    (path := tmp_path / "d.npz").write_bytes(npz_bytes(**arrays))
    with pytest.raises(MlptoolError, match=message):
        read_training_data(path)


@pytest.mark.parametrize("rows", [1_000_000, 4_000_000_000])
def test_a_header_that_claims_too_much_costs_no_memory(mnist, rows):
    (mnist / "train-images-idx3-ubyte.gz").write_bytes(struct.pack(">4I", 0x803, rows, 28, 28))
    with zipfile.ZipFile(mnist / "d.npz", "w") as archive, archive.open("table.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, {"descr": "|u1", "fortran_order": False, "shape": (rows, 784)})
    tracemalloc.start()
    for path in (mnist, mnist / "d.npz"):
        with pytest.raises(MlptoolError, match=r"ubyte\.gz|d\.npz"):
            read_training_data(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10_000_000


WHOLE = {"d.npz": npz_bytes(x=X, y=Y), "train-images-idx3-ubyte.gz": gzip.compress(idx_bytes(IMAGES[:40]))}


@given(name=st.sampled_from(sorted(WHOLE)), where=st.floats(0, 0.999), flip=st.integers(0, 255))
def test_a_cut_or_damaged_file_is_refused_or_unharmed(mnist, name, where, flip):
    path, data = mnist / name, bytearray(WHOLE[name])
    path.write_bytes(data)
    whole = read_training_data(path)[0]
    position = int(where * len(data))
    data[position] ^= flip
    path.write_bytes(data if flip else data[:position])
    try:
        assert np.array_equal(read_training_data(path)[0].x, whole.x)
    except MlptoolError as error:
        assert str(error).startswith(str(path))


def test_options_that_do_not_apply_are_refused(mnist):
    with pytest.raises(MlptoolError, match="--window"):
        read_training_data(mnist, ReadOptions(window=4))
