import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx import TensorProto

import mlptool
from mlptool_trainer.data.held_out import load_held_out
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.importing.files import import_model
from support.onnx_graphs import F, gemm, normal, run, step, write
from support.training_data import facts, refusal

NORM = step("BatchNormalization", normal(5), normal(5)[::-1], normal(5) ** 2, 1 + normal(5) ** 2, epsilon=0.01)
VIEW = [  # x.view(x.size(0), -1)
    ("Shape", ["x"]),
    step("Gather", np.array(0)),
    step("Unsqueeze", np.array([0])),
    step("Concat", np.array([-1]), axis=0),
    ("Reshape", ["x", None]),
]
GRAPHS = {
    "pytorch": ([gemm(6, 5), step("Relu"), gemm(5, 4), step("LeakyRelu", alpha=0.2), gemm(4, 3)], (6,)),
    "keras": ([step("MatMul", normal(6, 5)), step("Add", normal(5)), step("Tanh"), step("MatMul", normal(5, 1))], (6,)),
    "norm before": ([gemm(6, 5), NORM, step("Sigmoid"), gemm(5, 3), step("Sigmoid")], (6,)),
    "norm after": ([gemm(6, 5), step("Relu"), NORM, step("Dropout"), gemm(5, 3)], (6,)),
    "relu6": ([gemm(6, 5), step("Relu"), step("Clip", F(-1), F(0.5)), gemm(5, 3)], (6,)),
    "one-sided clip": ([gemm(6, 5), step("Clip", "", F(0.5)), gemm(5, 5), step("Clip", F(-0.2)), gemm(5, 3)], (6,)),
    "two activations": ([step("Tanh"), gemm(6, 5), step("Relu"), step("Tanh"), gemm(5, 3)], (6,)),
    "gemm factors": ([step("Gemm", normal(6, 3), normal(1, 3), alpha=2.0, beta=0.5)], (6,)),
    "units": ([gemm(6, 2), step("Tanh"), step("Mul", F([3, 40])), ("Sub", [F([1, 2]), None])], (6,)),
    "flatten": ([step("Sub", normal(2, 1, 1)), step("Div", F(4)), step("Flatten"), gemm(12, 3)], (2, 2, 3)),
    "reshape": ([step("Reshape", np.array([-1, 6])), step("Identity"), gemm(6, 3)], (1, 2, 3)),
    "view": ([*VIEW, gemm(6, 3)], (2, 3)),
    "one bias": ([step("Add", F(1)), step("Mul", F(2)), step("MatMul", normal(6, 1)), step("Add", F([1]))], (6,)),
    "far ceiling": ([gemm(6, 5), step("Mul", F(300)), step("Min", F(1000)), step("Relu"), gemm(5, 3)], (6,)),
    "quick gelu": ([gemm(6, 5), step("Mul", F(1.702)), step("Sigmoid"), step("Mul", "t0"), gemm(5, 3)], (6,)),
    "transposed": ([("Transpose", [normal(3, 6)]), ("MatMul", ["x", None])], (6,)),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_outputs_match_onnxruntime(tmp_path, name):
    steps, shape = GRAPHS[name]
    path, x = write(tmp_path / "net.onnx", steps, shape), 10 * normal(200, *shape)
    model, expected = import_model(path, x.reshape(200, -1)), run(path, x)
    assert np.abs(model.outputs(x.reshape(200, -1)) - expected).max() <= 1e-5 * np.ptp(expected)


@pytest.mark.parametrize("ending", ["Softmax", "LogSoftmax"])
def test_a_softmax_gives_the_probabilities_and_weights_may_be_in_another_file(tmp_path, ending):
    outside = {"save_as_external_data": True, "location": "net.data", "size_threshold": 0}
    path, x = write(tmp_path / "net.onnx", [gemm(6, 4), step(ending, axis=1)], **outside), 5 * normal(50, 6)
    model, expected = import_model(path, x), run(path, x)
    expected = expected if ending == "Softmax" else np.exp(expected)
    np.testing.assert_allclose(model.probabilities(model.outputs(x)), expected, atol=1e-6)
    (tmp_path / "net.data").unlink()
    with pytest.raises(MlptoolError, match=r"net\.data"):
        import_model(path, x)


def test_seven_bit_values_and_the_weight_minus_128_as_pytorch_writes_them(tmp_path):
    codes, zero = np.array([[-128, 5], [127, -128]], np.int8), np.uint8(20)
    steps = [
        ("DequantizeLinear", [codes, F([0.01, 0.02]), np.zeros(2, np.int8)], {"axis": 1}),
        ("MatMul", ["x", None]),
        step("QuantizeLinear", F(0.01), zero),
        step("Clip", "", np.uint8(127)),
        step("DequantizeLinear", F(0.01), zero),
    ]
    path, x = write(tmp_path / "net.onnx", steps, (2,)), 10 * normal(200, 2)
    fixed = mlptool.quantize(import_model(path, x))
    np.testing.assert_array_equal(fixed.layers[0].weights, codes)
    np.testing.assert_allclose(fixed.decode(fixed.run(fixed.encode(x))), run(path, x), atol=0.01)


def test_an_autoencoder_is_taken_for_a_regression(tmp_path):
    path = write(tmp_path / "net.onnx", [gemm(6, 2), step("Relu"), gemm(2, 6)])
    assert import_model(path, input_range=(0, 1)).task.name == "regression"


@pytest.mark.parametrize("ranges", ["samples", "stated"])
def test_eight_relu_layers_quantize_within_half_a_percent(tmp_path, ranges):
    hidden = [part for width in range(32, 40) for part in (gemm(width, width + 1), step("Relu"))]
    path = write(tmp_path / "deep.onnx", [*hidden, gemm(40, 4)], (32,))
    known, x = np.random.default_rng(0).uniform(-1, 1, (2, 500, 32)).astype(F)
    fixed = mlptool.quantize(
        import_model(path, known) if ranges == "samples" else import_model(path, input_range=(-1, 1)), "q15"
    )
    expected = run(path, x)
    assert np.abs(fixed.decode(fixed.run(fixed.encode(x))) - expected).max() < 0.005 * np.ptp(expected)


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ([gemm(6, 4), step("Softsign"), gemm(4, 2)], "Softsign"),
        ([gemm(6, 6), step("Relu"), step("Add", "x")], "Add"),
        ([gemm(6, 4), step("Softmax"), gemm(4, 2)], "Gemm"),
        ([gemm(6, 4), step("Softmax", axis=0)], "Softmax"),
        ([step("Cast", to=TensorProto.INT32), gemm(6, 4)], "Cast"),
        ([step("Reshape", np.array([-1, 2, 3])), step("MatMul", normal(3, 4))], "MatMul"),
        ([gemm(6, 4), ("Div", [F(1), None])], "Div"),
        ([step("MatMul", np.full((6, 2), np.nan, F))], "not finite"),
        ([gemm(6, 4), step("Tanh"), step("Mul", "t0"), gemm(4, 2)], "Tanh"),
        ([step("Reshape", np.array([-1, 2, 3])), step("Transpose", perm=[0, 2, 1])], "Transpose"),
        ([step("QuantizeLinear", F(1)), step("DequantizeLinear", F(2)), gemm(6, 2)], "DequantizeLinear"),
        ([step("QuantizeLinear", F(1)), step("Cast", to=TensorProto.FLOAT), gemm(6, 2)], "Gemm"),
        ([step("DynamicQuantizeLinear")], "QDQ"),
        ([("ConstantOfShape", [np.array([10**6, 10**6])]), step("Add", "x")], "the limit"),
        ([step("Identity")], "no dense layer"),
    ],
)
def test_anything_else_is_refused_by_name(tmp_path, steps, words):
    with pytest.raises(MlptoolError, match=words):
        import_model(write(tmp_path / "net.onnx", steps), input_range=(0, 1))


@given(place=st.floats(0, 1), junk=st.none() | st.binary(min_size=1, max_size=1))
def test_damage_never_gives_a_traceback(tmp_path_factory, place, junk):
    path = write(tmp_path_factory.getbasetemp() / "damaged.onnx", GRAPHS["norm before"][0])
    content = path.read_bytes()
    at = int(place * len(content))
    path.write_bytes(content[:at] + (b"" if junk is None else junk + content[at + 1 :]))
    try:
        assert import_model(path, input_range=(0, 1)).sizes[0] == 6
    except MlptoolError as error:
        assert "\n" not in str(error)


def test_the_command_takes_ranges_labels_and_a_score_from_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x = np.random.default_rng(0).integers(0, 256, (200, 6))
    path = write(tmp_path / "net.onnx", [step("MatMul", np.eye(6, 3, dtype=F)), step("Sub", F([0, 0.001, 0.002]))])
    names = np.array(["ant", "bee", "cat"])[run(path, F(x / 255)).argmax(axis=1)]
    np.savetxt("all.csv", np.column_stack([x, names]), "%s", ",", header="a,b,c,d,e,f,label", comments="")
    np.savetxt("bare.csv", x, "%d", ",")

    assert "--input-range" in refusal("import", path)
    assert "--input-range" in refusal("import", path, "--input-range", "0..1", status=2)
    assert " 3 " in refusal("import", path, "--input-range", "0,1", "--labels", "a,b")
    assert facts("import", path, "--input-range", "-1,1", "--task", "regression")["labels"] is None
    assert facts("import", path, "--data", "bare.csv")["input_range"] == [0, 255]

    result, model = facts("import", path, "--data", "all.csv", "--normalize", "0,255"), mlptool.load("model.npz")
    assert (result["accuracy"], result["labels"], model.whole_inputs) == (1, ["ant", "bee", "cat"], True)
    assert load_held_out(tmp_path / "model.npz", model).notes
    # The network may have learned from these very rows, so none of them can give an honest score.
    assert facts("train", "all.csv", "--resume", "model.npz", "--epochs", 5)["accuracy"] is None
    assert np.mean(mlptool.load("model.npz").predict(x) == names) > 0.8
