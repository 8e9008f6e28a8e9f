"""--normalize, windows, and what `import` says when the samples do not fit the network."""

import re
import shlex

import numpy as np
import pytest
from click.testing import CliRunner

import mlptool
from mlptool.cli.main import main
from support.onnx_graphs import F, normal, step, write
from support.training_data import facts, refusal

NAMES = np.array(["push", "bend", "lift up"])
MEANS, DIVISORS = np.array([-4, -2000, 100]), np.array([8, 4000, 2])
PAIRS = "-4,8,-2000,4000,100,2"


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(x, y, path="data.csv"):
    header = ",".join([*(f"c{index}" for index in range(x.shape[1])), "label"])
    np.savetxt(path, np.column_stack([x, y]), "%s", ",", header=header, comments="")


def largest_of(count, names=None, samples=200):
    """A network that says which input is largest, and samples from 0 to 1."""
    write("net.onnx", [step("MatMul", np.eye(count, dtype=F)), step("Softmax")], (count,))
    x = np.random.default_rng(0).random((samples, count)).round(4)
    return x, (np.arange(count) if names is None else names)[x.argmax(axis=1)]


def advice_in(message):
    return shlex.split(re.search(r" with (--.*?)(, though| \(--accept)", message)[1])


@pytest.mark.parametrize(
    "words",
    [
        [f"--normalize={PAIRS}"],
        ["--normalize", "-4,8; -2000,4000; 100,2"],
        ["--normalize", "-4,8", "--normalize", "-2000,4000", "--normalize", "100,2"],
    ],
)
def test_a_pair_for_each_column(words):
    x, y = largest_of(3)
    save(x * DIVISORS + MEANS, y)
    assert facts("import", "net.onnx", "--data", "data.csv", *words)["accuracy"] == 1


def test_pairs_that_do_not_fit():
    save(*largest_of(4))
    assert "--normalize" in refusal("import", "net.onnx", "--data", "data.csv", "--normalize=0,1,0,2")
    assert " 3 " in refusal("import", "net.onnx", "--input-range=0,1", f"--normalize={PAIRS}")
    assert "-4" in refusal("import", "net.onnx", "--input-range=0,1", "--normalize=8,-4")
    assert "--normalize" in refusal("import", "net.onnx", "--normalize=0,1,2", status=2)


@pytest.mark.parametrize("shape", [(15,), (5, 3), (3, 5)])
def test_windows_take_a_pair_for_each_column_and_stream(shape):
    weights = np.tile(np.eye(3, dtype=F), (5, 1, 1)) + 0.01 * normal(5, 3, 3)  # reading x column x class
    ordered = weights.swapaxes(0, 1) if shape == (3, 5) else weights
    write("net.onnx", [step("Flatten"), step("MatMul", ordered.reshape(15, 3)), step("Softmax")], shape)
    y = np.repeat([0, 1, 2], 40)
    scaled = 0.3 * np.random.default_rng(0).random((120, 3)) + 0.6 * np.eye(3)[y]
    save(raw := scaled * DIVISORS + MEANS, y)
    assert "--window 5" in refusal("import", "net.onnx", "--data", "data.csv")
    for source in ["--data", "data.csv"], ["--input-range=-4,4,-2000,2000,100,102"]:
        result = facts("import", "net.onnx", *source, "--window", 5, f"--normalize={PAIRS}")
        assert result["accuracy"] == (1 if "--data" in source else None)
        model = mlptool.load("model.npz")
        np.testing.assert_allclose(model.outputs(raw[:5]), scaled[:5].ravel() @ weights.reshape(15, 3), atol=1e-6)
        assert mlptool.quantize(model).stream.channels == 3


@pytest.mark.parametrize(("names", "scaled"), [(NAMES, False), (np.sort(NAMES), True), (NAMES, True)])
def test_the_advice_mends_the_score(tmp_path, names, scaled):
    x, y = largest_of(3, names)
    save(x * DIVISORS + MEANS if scaled else x, y)
    message = refusal("import", "net.onnx", "--data", "data.csv")
    assert ("--normalize" in message, "--labels" in message) == (scaled, names is NAMES)
    assert not (tmp_path / "model.npz").exists()
    assert facts("import", "net.onnx", "--data", "data.csv", *advice_in(message))["accuracy"] > 0.95
    assert facts("import", "net.onnx", "--data", "data.csv", "--accept-score")["accuracy"] < 0.6


def test_two_swapped_classes_among_many():
    save(*largest_of(20, np.array([1, 0, *range(2, 20)]), samples=600))
    assert "--labels 1,0,2,3," in refusal("import", "net.onnx", "--data", "data.csv")


@pytest.mark.parametrize("shares", [[1 / 3] * 3, [0.9, 0.05, 0.05]])
def test_with_nothing_to_learn_no_order_is_blamed(shares):
    x, _ = largest_of(3)
    save(x + np.eye(3)[0] * (shares[0] > 0.5), np.random.default_rng(1).choice(3, len(x), p=shares))
    message = refusal("import", "net.onnx", "--data", "data.csv")
    assert "--normalize" in message and not re.search(r"--labels \d", message)


@pytest.mark.parametrize("samples", [12, 40, 400])
def test_a_network_that_is_merely_imperfect_is_imported(samples):
    x, y = largest_of(3, samples=samples)
    save(x, np.where(np.arange(samples) % 4, y, (y + 1) % 3))
    result = facts("import", "net.onnx", "--data", "data.csv")
    assert result["accuracy"] == 0.75 and "--normalize" not in result["said"]


def test_a_regression_that_learned_scaled_targets():
    write("net.onnx", [step("MatMul", F([[1], [0]]))], (2,))
    x = np.random.default_rng(0).normal(size=(300, 2))
    save(x, 500 + 20 * x[:, 0])
    message = refusal("import", "net.onnx", "--data", "data.csv")
    assert "--normalize-outputs=" in message
    assert facts("import", "net.onnx", "--data", "data.csv", *advice_in(message))["accuracy"] > 0.98
    assert facts("import", "net.onnx", "--data", "data.csv", "--normalize-outputs=500,20")["accuracy"] == pytest.approx(
        1
    )


def test_import_offers_nothing_that_only_training_does():
    text = CliRunner().invoke(main, ["import", "--help"]).stdout
    assert "--task [classification|regression]" in text
    assert "--reject" not in text
    assert "anomaly" in refusal("import", "net.onnx", "--data", "data.csv", "--task", "anomaly", status=2)
