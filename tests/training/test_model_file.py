import json
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mlptool
from mlptool_trainer.data.held_out import held_out_path, load_held_out, save_held_out
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.learning.training import train, train_on
from mlptool_trainer.model.file import MODEL_FILE
from mlptool_trainer.model.float_model import load
from support.training_data import digits, score


@pytest.fixture(scope="module")
def model():
    return train_on(digits()[0], {"hidden": (8,), "epochs": 5, "format": "q4"})


@pytest.fixture
def path(model, tmp_path):
    model.save(tmp_path / "model.npz")
    return tmp_path / "model.npz"


def rewrite(path, header=(), **arrays):
    with np.load(path) as file:
        members = dict(file) | arrays
    members["header"] = np.frombuffer(json.dumps(json.loads(members["header"].tobytes()) | dict(header)).encode(), "u1")
    np.savez(path, **members)


def test_everything_comes_back(model, path):
    loaded, x = load(path), digits()[1].x
    assert np.array_equal(loaded.outputs(x), model.outputs(x))
    assert (loaded.sample_format, loaded.history) == (model.sample_format, model.history)
    loaded.save(path.with_name("again"))
    assert path.with_name("again").read_bytes() == path.read_bytes()


@pytest.mark.parametrize("version", range(1, MODEL_FILE.version + 1))
def test_a_file_of_each_version_opens_whole(version):
    path = Path(__file__).with_name(f"version-{version}.npz")
    model = load(path)
    with np.load(path) as file:
        assert json.loads(file["header"].tobytes())["version"] == version
        assert all(np.array_equal(file[name], array) for name, array in model.arrays().items())
    assert (model.task.name, model.byte_inputs) == ("classification", True)
    assert (model.sizes, model.number_format, model.labels.tolist()) == ((64, 8, 10), "q4", list(range(10)))
    assert model.sample_format.image_shape == (8, 8) and model.sample_format.ink is not None
    assert model.settings["epochs"] == len(model.history["training error"]) == 40
    assert all(layer.steps is not None and layer.sum_range and layer.zero_share for layer in model.layers)
    assert score(model, digits()[1]) > 0.9


def test_a_version_2_file_with_features_opens_whole(tmp_path):
    """It learned three pitches from two channels, with GELU and for Q7. The figures are from when it was saved."""
    path = Path(__file__).with_name("version-2-features.npz")
    model, window = load(path), np.sin(0.55 * np.arange(128))
    model.save(tmp_path / "again.npz")
    with np.load(path) as file, np.load(tmp_path / "again.npz") as again:
        assert all(np.array_equal(file[name], again[name]) for name in file.files if name != "header")
        header, saved_again = (json.loads(each["header"].tobytes()) for each in (file, again))
    assert header.pop("version") == 2 and holds(saved_again, header)
    assert model.network_inputs(window[None])[0, 12:19].tolist() == [171, -304, -159, 171, -54, -470, -2048]
    np.testing.assert_allclose(model.outputs(window), [8.78596366, 14.48328111, -6.2307095], rtol=1e-6)


@pytest.mark.parametrize(
    ("kind", "outputs"), [("anomaly", [8.0, 3.886217]), ("rejecting", [-7.087659, -1.309133, -3.87359])]
)
def test_a_version_2_file_with_clusters_opens_whole(kind, outputs):
    """Both learned two clouds of points. The figures are from when they were saved."""
    model = load(Path(__file__).with_name(f"version-2-{kind}.npz"))
    assert (model.task.seen.tolist(), len(model.labels)) == ([0, 1], len(outputs))
    np.testing.assert_allclose(model.outputs([3, 5, 2]), outputs, atol=1e-5)


def test_a_version_3_file_with_time_delay_layers_opens_whole():
    """It learned a gesture amid a background, with --reject and for Q7. The figures are from when it was saved."""
    model = load(Path(__file__).with_name("version-3-time-delay.npz"))
    assert (model.time_delay.widths, model.events.background, model.events.threshold) == ((3, 4, 4, 4), (0, 2), 1.5)
    np.testing.assert_allclose(model.outputs(np.sin(np.arange(192) / 7)), [1.582643, 8.846943, 32.846943], atol=1e-5)


def test_a_file_says_which_release_wrote_it(path):
    with np.load(path) as file:
        assert json.loads(file["header"].tobytes())["written_by"] == mlptool.__version__


def holds(new, old):
    """A later version may add fields."""
    return all(holds(new[key], old[key]) for key in old) if isinstance(old, dict) else new == old


@pytest.mark.parametrize(("high", "as_bytes"), [(1, True), (40, False), (255, True)])
def test_a_version_1_table_model_takes_bytes_only_if_it_spans_a_bit_or_a_byte(tmp_path, high, as_bytes):
    x = np.random.default_rng(0).integers(0, high + 1, (300, 16))
    train(x, x.mean(axis=1) + 0.5, epochs=1).save(path := tmp_path / "model.npz")
    rewrite(path, {"version": 1, "task": "not in version 1", "byte_inputs": None})
    assert (load(path).task.name, load(path).byte_inputs) == ("regression", as_bytes)


def test_its_size_does_not_depend_on_the_samples(tmp_path):
    for count in 100, 1400:
        train(digits()[0].x[:count], digits()[0].y[:count], epochs=1).save(tmp_path / str(count))
    assert abs((tmp_path / "100").stat().st_size - (tmp_path / "1400").stat().st_size) < 100


def test_a_failed_save_leaves_the_old_file(model, path, monkeypatch):
    def fill_the_disk(file, **_):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr(np, "savez", fill_the_disk)
    with pytest.raises(MlptoolError, match="No space left"):
        model.save(path)
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"header": {"version": MODEL_FILE.version + 1}}, "newer mlptool"),
        ({"header": {"labels": [1, 2]}}, "damaged"),
        ({"header": {"layers": 3}}, "damaged"),
        ({"weights_1": np.zeros((7, 10))}, "damaged"),
        ({"bias_0": np.full(8, np.nan)}, "damaged"),
        ({"bias_0": np.array(["1"] * 8)}, "damaged"),
        ({"bias_0": np.array([{}] * 8, object)}, "damaged"),
    ],
)
def test_unsound_files_are_refused(path, change, words):
    rewrite(path, **change)
    with pytest.raises(MlptoolError, match=words):
        load(path)


def test_a_huge_claim_is_refused_before_it_is_allocated(path):
    with zipfile.ZipFile(path, "a") as archive, archive.open("huge.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, {"descr": "<f8", "fortran_order": False, "shape": (10**12,)})
    with pytest.raises(MlptoolError, match="damaged"):
        load(path)


@given(place=st.floats(0, 1, exclude_max=True), byte=st.integers(0, 255), cut=st.booleans())
def test_damage_is_refused_or_harmless(model, tmp_path_factory, place, byte, cut):
    path = tmp_path_factory.getbasetemp() / "damaged.npz"
    model.save(path)
    content = path.read_bytes()
    at = int(place * len(content))
    path.write_bytes(content[:at] + (b"" if cut else bytes([byte]) + content[at + 1 :]))
    try:
        loaded = load(path)
    except MlptoolError as error:
        assert "\n" not in str(error)
    else:
        assert np.array_equal(loaded.outputs(digits()[1].x), model.outputs(digits()[1].x))


def test_held_out_samples_belong_to_one_model(model, path):
    assert load_held_out(path, model) is None
    save_held_out(path, model, digits()[1])
    assert np.array_equal(load_held_out(path, load(path)).x, digits()[1].x)
    assert load_held_out(path, replace(model, input_offset=model.input_offset + 1)) is None
    with pytest.raises(MlptoolError, match="not a model file"):
        load(held_out_path(path))
