import random
import tracemalloc

import flatbuffers
import numpy as np
import pytest
import tflite
from ai_edge_litert.interpreter import Interpreter
from ai_edge_litert.schema_py_generated import ModelT
from foreign_files.check import litert_outputs

import mlptool
from mlptool_trainer.importing import files
from support.foreign_models import copy_of, damaged, foreign_files, imported, refused, survives
from support.training_data import facts, refusal

SINE = foreign_files()["keras3/sine.int8.tflite"]


def main_graph(content):
    return tflite.Model.GetRootAs(content).Subgraphs(0)


@pytest.mark.parametrize("mode", ["int8", "int8-per-tensor", "uint8-ends", "float-ends", "int16"])
@pytest.mark.parametrize("keras", ["keras2", "keras3"])
def test_q7_has_the_files_own_integers_after_saving(tmp_path, keras, mode):
    path = copy_of(f"{keras}/norms.{mode}.tflite", tmp_path)
    mlptool.import_model(path, normalize=[(column, column + 1) for column in range(6)]).save(tmp_path / "model.npz")
    runner = Interpreter(str(path))
    theirs = [
        each for each in runner.get_tensor_details() if each["dtype"] == np.int8 and min(each["shape"], default=0) > 1
    ]
    matrices = {tuple(each["shape"]): runner.get_tensor(each["index"]) for each in theirs if len(each["shape"]) == 2}
    fixed = mlptool.quantize(mlptool.load(tmp_path / "model.npz"))
    assert fixed.title == "6-10-9-3 in Q7"
    for layer in fixed.layers:
        np.testing.assert_array_equal(layer.weights.T, matrices[layer.weights.T.shape])


@pytest.mark.parametrize("cleared", ["builtinCode", "deprecatedBuiltinCode"])
def test_either_field_may_hold_an_operators_code(tmp_path, cleared):
    model = ModelT.InitFromPackedBuf(SINE)
    for code in model.operatorCodes:
        setattr(code, cleared, 0)
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    content, x = bytes(builder.Output()), np.linspace(0, 6, 5)[:, None]
    assert np.array_equal(litert_outputs(content, x), litert_outputs(SINE, x))
    assert imported(tmp_path / "a.tflite", content).is_same_as(imported(tmp_path / "b.tflite", SINE))


def test_a_dynamic_range_file_keeps_the_layers_that_it_quantized(tmp_path):
    model = imported(tmp_path / "net.tflite", foreign_files()["keras3/classes.dynamic.tflite"])
    assert (model.number_format, [layer.steps is not None for layer in model.layers]) == ("q15", [True, True, False])
    for ours, layer in zip(model.layers[:2], mlptool.quantize(model, "q7").layers, strict=False):
        np.testing.assert_array_equal(layer.weights, np.rint(ours.weights / ours.steps))


def test_the_input_scale_gives_the_range_and_a_board_passes_without_any_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = copy_of("keras3/sine.int8.tflite", tmp_path)
    scale, zero = Interpreter(str(path)).get_input_details()[0]["quantization"]
    assert facts("import", path)["input_range"] == pytest.approx([(-128 - zero) * scale, (127 - zero) * scale])
    assert facts("export")["format"] == "q7"
    facts("flash")
    np.save("bare.npy", x := np.linspace(-128 - zero, 127 - zero, 30)[:, None] * scale)
    for data, count in ([], 200), (["bare.npy"], 30):
        result = facts("test", *data)
        assert (result["samples"], result["mismatches"], result["accuracy"]) == (count, 0, None)
    fixed, expected = mlptool.quantize(mlptool.load("model.npz")), litert_outputs(SINE, x)
    assert np.abs(fixed.decode(fixed.run(fixed.encode(x))) - expected).max() < 0.02 * np.ptp(expected)

    np.save("other_units.npy", 100 * x)
    assert "--normalize" in refusal("import", path, "--data", "other_units.npy")
    assert facts("import", path, "--data", "other_units.npy", "--normalize", "0,100")["sizes"] == [1, 16, 16, 1]


def test_a_range_that_is_a_byte_but_for_rounding_gives_bytes(tmp_path):
    content = bytearray(SINE)
    scaling = main_graph(content).Tensors(main_graph(content).Inputs(0)).Quantization()
    scaling.ScaleAsNumpy()[0], scaling.ZeroPointAsNumpy()[0] = 1 / 255, -128
    (tmp_path / "net.tflite").write_bytes(content)
    assert mlptool.import_model(tmp_path / "net.tflite", normalize=(0, 255), whole_inputs=True).byte_inputs


def test_a_quantized_classifier_can_go_on_learning(tmp_path):
    x = np.random.default_rng(0).normal(1, 2, (300, 6))
    start = mlptool.import_model(copy_of("keras3/norms.int8.tflite", tmp_path))
    model = mlptool.train(x, y := x[:, :3].argmax(axis=1), resume=start, epochs=100)
    assert np.mean(model.predict(x) == y) > 0.9


def test_a_convolution_is_named(tmp_path):
    assert "CONV_2D" in refused(tmp_path / "net.tflite", foreign_files()["keras3/refuse-conv.float32.tflite"])


@pytest.mark.parametrize("name", ["keras2/norms.float32.tflite", "keras3/sine.int8.tflite"])
def test_a_cut_file_is_refused(tmp_path, name):
    content = foreign_files()[name]
    for length in (*range(0, len(content), 41), *range(len(content) - 16, len(content))):
        assert "net.tflite" in refused(tmp_path / "net.tflite", content[:length])


@pytest.mark.parametrize(
    ("shape", "words"), [((20_000, 1), "neurons"), ((16_000, 2**30), "weights"), ((99, 1), "bytes")]
)
def test_claimed_sizes_are_refused_before_memory_is_taken(tmp_path, shape, words):
    content = bytearray(SINE)
    main_graph(content).Tensors(main_graph(content).Operators(0).Inputs(1)).ShapeAsNumpy()[:] = shape
    imported(tmp_path / "net.tflite", SINE)  # loads the modules
    tracemalloc.start()
    message, (_, peak) = refused(tmp_path / "net.tflite", content), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert words in message and peak < 1 << 20


@pytest.mark.parametrize("name", ["keras3/window.int8.tflite", "keras2/nested.float32.tflite"])
def test_fuzz(tmp_path, name):
    source = random.Random(name)
    for _ in range(250):
        survives(tmp_path / "net.tflite", damaged(foreign_files()[name], source))


@pytest.mark.parametrize(("name", "extra"), [("keras3/sine.int8.tflite", "tflite"), ("keras3/sine.keras", "keras")])
def test_a_missing_extra_is_named(tmp_path, monkeypatch, name, extra):
    monkeypatch.setattr(files, "find_spec", lambda _: None)
    assert f'pip install "mlptool[{extra}]"' in refused(tmp_path / "net", foreign_files()[name])
