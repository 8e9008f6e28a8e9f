import gzip
import re

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mlptool
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.importing.files import import_model

X = np.random.default_rng(0).normal([0, 50, -3, 0], [1, 20, 0.1, 4], (200, 4)).astype(np.float32)
CLASSES = np.eye(3, dtype=np.float32)[(X[:, 0] > 0).astype(int) + (X[:, 1] > 50)]


def trained(activation=cv2.ml.ANN_MLP_SIGMOID_SYM, alpha=0, beta=0, targets=CLASSES, flags=0):
    network = cv2.ml.ANN_MLP.create()
    network.setLayerSizes(np.array([4, 6, 5, targets.shape[1]]))
    network.setActivationFunction(activation, alpha, beta)
    network.setTermCriteria((cv2.TERM_CRITERIA_MAX_ITER, 20, 0))
    if activation not in (cv2.ml.ANN_MLP_SIGMOID_SYM, cv2.ml.ANN_MLP_GAUSSIAN):
        flags |= cv2.ml.ANN_MLP_NO_OUTPUT_SCALE
    network.train(cv2.ml.TrainData.create(X, cv2.ml.ROW_SAMPLE, targets), flags)
    return network


def saved(network, path):
    network.save(str(path))
    return path


def assert_same(model, network):
    expected = network.predict(X)[1]
    assert np.abs(model.outputs(X) - expected).max() <= 1e-5 * np.ptp(expected)


@pytest.mark.parametrize("suffix", ["xml", "yml", "json", "xml.gz"])
@pytest.mark.parametrize("function", [(0,), (1,), (1, 1.0, 1.0), (2,), (2, 0.5, 2.0), (3,), (4,), (4, 0.2)], ids=str)
def test_outputs_match_opencv(tmp_path, suffix, function):
    network = trained(*function)
    model = import_model(saved(network, tmp_path / f"net.{suffix}"))
    assert_same(model, network)
    assert model.labels.tolist() == [0, 1, 2]
    assert (model.input_low < X.min(axis=0)).all() and (model.input_high > X.max(axis=0)).all()


def test_the_old_layout(tmp_path):
    network = trained()
    xml = saved(network, tmp_path / "new.xml").read_text()
    matrix = '<layer_sizes type_id="opencv-matrix"><rows>1</rows><cols>4</cols><dt>i</dt><data>4 6 5 3</data>'
    xml = re.sub(r"<layer_sizes>[^<]*", matrix, xml).replace("</opencv_ml_ann_mlp>", "</mine>")
    (tmp_path / "old.xml").write_text(xml.replace("<opencv_ml_ann_mlp>", '<mine type_id="opencv-ml-ann-mlp">'))
    assert_same(import_model(tmp_path / "old.xml"), network)

    yaml = saved(network, tmp_path / "new.yml").read_text().replace("opencv_ml_ann_mlp:", "mine: !!opencv-ml-ann-mlp")
    matrix = "layer_sizes: !!opencv-matrix\n      rows: 1\n      cols: 4\n      dt: i\n      data:"
    (tmp_path / "old.yml").write_text(yaml.replace("layer_sizes:", matrix).replace("---\n", ""), newline="\r\n")
    assert_same(import_model(tmp_path / "old.yml"), network)


def test_regression_keeps_its_units_through_quantizing(tmp_path):
    network = trained(targets=X[:, :2] * np.float32([100, 0.5]))
    model = import_model(saved(network, tmp_path / "net.xml"))
    assert model.labels is None
    assert_same(model, network)
    fixed = mlptool.quantize(model, "q15")
    assert np.abs(fixed.decode(fixed.run(fixed.encode(X))) - model.outputs(X)).max() < 0.005 * np.ptp(model.outputs(X))


def test_one_output_can_stand_for_two_classes(tmp_path):
    network = trained(targets=np.float32(X[:, :1] > 0))
    model = import_model(saved(network, tmp_path / "net.xml"), labels=["no", "yes"])
    assert np.array_equal(model.predict(X) == "yes", network.predict(X)[1][:, 0] > 0.5)


def test_without_a_scaler_the_range_must_be_given(tmp_path):
    path = saved(trained(flags=cv2.ml.ANN_MLP_NO_INPUT_SCALE), tmp_path / "net.xml")
    with pytest.raises(MlptoolError, match="--input-range"):
        import_model(path)
    assert import_model(path, input_range=(-20, 200)).input_high.tolist() == [200] * 4
    assert np.array_equal(import_model(path, X).input_low, X.min(axis=0))
    with pytest.raises(MlptoolError, match="range"):
        import_model(path, X, input_range=(0, 1))


HOSTILE = {
    "entities.xml": b'<?xml version="1.0"?><!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>',
    "deep.xml": b"<a>" * 4000 + b"</a>" * 4000,
    "deep.yml": b"%YAML:1.0\na: " + b"[" * 100_000,
    "deep.json": b'{"a":' * 100_000,
    "aliases.yml": b"a: &a [1, 2]\nb: {layer_sizes: [*a, *a]}",
    "huge.json": b'{"a": {"layer_sizes": [1000000000, 1000000000]}}',
    "other.xml": b"<opencv_storage><svm><c>1</c></svm></opencv_storage>",
    "cut.xml.gz": gzip.compress(b"<a></a>")[:-9],
    "empty.xml": b"",
    "weights.pt": b"PK",
}


@pytest.mark.parametrize("name", HOSTILE)
def test_other_files_are_refused_in_one_line(tmp_path, name):
    (tmp_path / name).write_bytes(HOSTILE[name])
    with pytest.raises(MlptoolError, match=rf"\A.*{name}: [^\n]+\Z"):
        import_model(tmp_path / name)


@given(suffix=st.sampled_from(["xml", "yml", "json"]), place=st.floats(0, 1), junk=st.none() | st.binary(max_size=3))
def test_damage_never_gives_a_traceback(tmp_path_factory, suffix, place, junk):
    path = saved(trained(), tmp_path_factory.getbasetemp() / f"damaged.{suffix}")
    content = path.read_bytes()
    at = int(place * len(content))
    path.write_bytes(content[:at] + (b"" if junk is None else junk + content[at + 3 :]))
    try:
        assert import_model(path).sizes == (4, 6, 5, 3)
    except MlptoolError as error:
        assert "\n" not in str(error)
