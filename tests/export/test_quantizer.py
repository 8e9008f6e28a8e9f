"""Integers against floats, and the proofs."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mlptool
from mlptool_export.program.dense import SUM_LIMIT
from mlptool_export.quantize.comparison import compare, layer_errors
from mlptool_export.quantize.error_bound import error_bound
from mlptool_trainer.model.activations import ACTIVATIONS
from mlptool_trainer.model.task import Classification, Regression
from support.random_models import INPUT_KINDS, activation, any_model, hard_inputs, random_model

seeds = st.integers(0, 10**6)
formats = st.sampled_from(["q15", "q7", "q4"])
RAMPS = ("elu", "gelu", "gelu-tanh", "silu", "softplus")


def error_share(model, x, form="q15"):
    result = compare(mlptool.quantize(model, form), x, None)
    return result.worst_error / result.span


def with_big_integers(fixed, row):
    """The forward pass in Python's own integers, which cannot overflow."""
    values = [min(max(int(v), fixed.encoding.low), fixed.encoding.high) for v in row]
    for layer in fixed.layers:
        outputs = []
        for k, column in enumerate(layer.weights.T.tolist()):
            total = int(layer.bias[k]) + sum(w * v for w, v in zip(column, values, strict=True))
            assert abs(total) <= SUM_LIMIT
            if layer.gains is not None:
                assert abs(total >> layer.gain_shift) <= 32767
                total = (total >> layer.gain_shift) * int(layer.gains[k])
                assert abs(total) <= SUM_LIMIT
            level = min(max(total >> layer.shift, layer.low), layer.high)
            if layer.table is not None:
                index, fraction = divmod(level, 1 << layer.fraction_bits)
                below, above = layer.table[len(layer.table) // 2 + index :][:2].tolist()
                assert abs(above - below) <= 32767
                level = below + ((above - below) * fraction >> layer.fraction_bits)
            outputs.append(level)
        values = outputs
    return values


@given(seeds, formats)
def test_the_reference_matches_big_integers_on_the_worst_inputs(seed, form):
    model, x = any_model(seed)
    fixed = mlptool.quantize(model, form)
    inputs = hard_inputs(fixed, x)
    assert fixed.run(inputs).tolist() == [with_big_integers(fixed, row) for row in inputs]
    assert all(layer.shift <= 30 for layer in fixed.layers)


@pytest.mark.parametrize("kind", INPUT_KINDS)
@pytest.mark.parametrize("form", ["q15", "q7", "q4"])
def test_4096_inputs_cannot_overflow(kind, form):
    model, x = random_model([4096, 4, 2], kind)
    same_sign = replace(model.layers[0], weights=np.abs(model.layers[0].weights))
    fixed = mlptool.quantize(replace(model, layers=(same_sign, model.layers[1])).measured_on(x), form)
    inputs = hard_inputs(fixed, x, neurons=4)
    assert fixed.run(inputs).tolist() == [with_big_integers(fixed, row) for row in inputs]


@pytest.mark.parametrize("kind", INPUT_KINDS)
@pytest.mark.parametrize("hidden", [name for name in ACTIVATIONS if name != "threshold"])
def test_q15_follows_the_float_model(kind, hidden):
    model, x = random_model([24, 32, 6], kind, hidden)
    assert error_share(model, x) < 0.002
    assert error_share(model, x, "q7") < 0.05
    assert max(layer_errors(mlptool.quantize(model), x)) < 0.003


def test_a_threshold_flips_only_at_its_edge():
    model, x = random_model([24, 32], "real", output="threshold")
    fixed = mlptool.quantize(model)
    sums = (x * model.input_scale + model.input_offset) @ model.layers[0].weights + model.layers[0].bias
    assert ((fixed.decode(fixed.run(fixed.encode(x))) == model.outputs(x)) | (np.abs(sums) < 0.005)).all()


@pytest.mark.parametrize("name", ["sigmoid", "tanh", "symmetric-sigmoid", "gaussian", "leaky-relu", *RAMPS])
def test_every_input_of_each_table(name):
    model, _ = random_model([16, 4], "real", output=name, gain=3)
    layer = mlptool.quantize(model).layers[0]
    levels = np.arange(layer.low, layer.high + 1)
    exact = activation(name)(levels * layer.sum_steps[0] * 2**layer.shift)
    assert len(levels) == 65536
    assert np.abs(layer.activate(levels) * layer.step - exact).max() < 3e-4 * np.abs(exact).max()


@pytest.mark.parametrize(("first", "second"), [(50, 1), (1e-7, 1e7), (1e4, 1e-7), (1e-7, 1e-7)])
@pytest.mark.parametrize("hidden", ["relu", "leaky-relu", "identity"])
def test_weights_of_any_size(first, second, hidden):
    model, x = random_model([10, 12, 3], "real", hidden)
    a, b = model.layers
    layers = (
        replace(a, weights=a.weights * first, bias=a.bias * first),
        replace(b, weights=b.weights * second, bias=b.bias * first * second),
    )
    assert error_share(replace(model, layers=layers).measured_on(x), x) < 0.002


def test_tanh_in_its_straight_part_keeps_its_precision():
    model, x = random_model([10, 12, 3], "real", "tanh")
    a, b = model.layers
    layers = (replace(a, weights=a.weights * 1e-7, bias=a.bias * 1e-7), replace(b, weights=b.weights * 1e7))
    assert error_share(replace(model, layers=layers).measured_on(x), x) < 0.002


def test_a_network_of_zeros():
    model, x = random_model([5, 4, 3])
    layers = tuple(replace(layer, weights=layer.weights * 0, bias=layer.bias * 0) for layer in model.layers)
    fixed = mlptool.quantize(replace(model, layers=layers).measured_on(x))
    assert not fixed.run(fixed.encode(x)).any()


@pytest.mark.parametrize("seed", range(3))
def test_eight_relu_layers(seed):
    model, x = random_model([20, *[48] * 8, 5], "real", seed=seed)
    assert error_share(model, x) < 0.005


def test_constant_tiny_and_huge_columns_keep_their_units():
    random = np.random.default_rng(0)
    z = random.normal(size=(400, 3))
    x = np.column_stack([z[:, 0] * 1e-6, 1e6 + np.rint(16 * z[:, 1]) / 16, z[:, 2] * 1e6, np.full(400, 7.0)])
    model = mlptool.train(x, 500 + 20 * z.sum(axis=1), hidden=(16,), epochs=100)
    fixed = mlptool.quantize(model)
    assert error_share(model, x) < 0.002
    assert np.abs(fixed.decode(fixed.run(fixed.encode(x))).ravel() - 500 - 20 * z.sum(axis=1)).mean() < 3


def test_a_flag_beside_a_large_reading_is_scaled_and_alike_readings_pass_unchanged():
    random = np.random.default_rng(0)
    x = np.column_stack([random.integers(0, 2, 300), random.integers(0, 4096, 300)])
    model = mlptool.train(x, x[:, 0] * 2.0 + x[:, 1] / 2000, hidden=(8,), epochs=50)
    assert error_share(model, x) < 0.002
    model, x = random_model([6, 8, 2], "counts")
    assert (mlptool.quantize(model).encode(x) == x).all()


@pytest.mark.parametrize("kind", ["real", "counts"])
def test_readings_well_outside_the_training_range_still_follow_and_huge_ones_saturate(kind):
    model, x = random_model([6, 16, 3], kind)
    assert error_share(model, x * 3) < 0.002
    fixed = mlptool.quantize(model)
    assert fixed.encode([[1e300, -1e300, 0, 0, 0, 0]])[0, :3].tolist() == [32767, -32768, 0]


def test_classes_scaled_apart_still_give_the_highest_score():
    for output in ("identity", "tanh"):
        model, x = random_model([8, 12, 3], "real", output=output)
        model = replace(model, output_scale=np.array([1.0, 3.0, 0.5]), output_offset=np.array([0.0, -1.0, 0.4]))
        fixed = mlptool.quantize(model)
        assert np.mean(fixed.run(fixed.encode(x)).argmax(axis=1) == model.predict(x)) > 0.99


@pytest.mark.parametrize("form", ["q7", "q4"])
def test_weights_trained_for_a_format_are_kept_exactly(form):
    _, x = random_model([30, 2], "pixels")
    model = mlptool.train(x, x[:, :3].argmax(axis=1), hidden=(16,), format=form, epochs=40)
    for trained, layer in zip(model.layers, mlptool.quantize(model).layers, strict=True):
        np.testing.assert_array_equal(
            layer.weights, np.rint(trained.weights / trained.steps) * (16 if form == "q4" else 1)
        )


@settings(max_examples=60)
@given(seeds, formats)
def test_no_input_breaks_the_error_bound(seed, form):
    """Climbs towards the largest error, from corners of the range and from points inside it."""
    model, _ = any_model(seed)
    fixed, random = mlptool.quantize(model, form), np.random.default_rng(seed)
    bound = error_bound(fixed)
    if bound.values is None:
        assert "threshold" in bound.obstacle or "saturates" in bound.obstacle
        return
    low, high = model.input_low, model.input_high

    def draw():
        x = np.where(
            random.random((64, len(low))) < 0.7,
            np.where(random.random((64, len(low))) < 0.5, low, high),
            random.uniform(low, high, (64, len(low))),
        )
        return np.rint(x) if model.whole_inputs else x

    x = draw()
    for _ in range(25):
        errors = np.abs(fixed.decode(fixed.run(fixed.encode(x))) - model.outputs(x))
        assert (errors <= bound.values * (1 + 1e-9)).all()
        x = np.where(random.random(x.shape) < np.linspace(0, 0.5, 64)[:, None], draw(), x[errors.max(axis=1).argmax()])


def test_the_bound_exists_and_is_near_the_truth_for_a_small_model():
    model, x = random_model([4, 8, 2], "real")
    fixed = mlptool.quantize(model)
    assert (
        compare(fixed, x, None).worst_error < error_bound(fixed).values.max() < 20 * compare(fixed, x, None).worst_error
    )


@pytest.mark.parametrize("gain", [0.05, 1, 30])
@pytest.mark.parametrize("form", ["q15", "q7"])
@pytest.mark.parametrize("name", RAMPS)
def test_a_ramp_keeps_its_bound_through_its_dip(name, form, gain):
    """One input, so that a sweep tries all there are."""
    model, _ = random_model([1, 6, 2], "real", name, gain=gain)
    fixed, x = mlptool.quantize(model, form), np.linspace(model.input_low, model.input_high, 20_000)
    comparison = compare(fixed, x, None)
    assert (comparison.worst_errors <= error_bound(fixed).values).all() and not fixed.saturates(x).any()
    assert form != "q15" or comparison.worst_error < 0.005 * comparison.span


def test_the_hash_covers_the_encoding_the_units_and_the_labels():
    model, _ = random_model([4, 6, 2], "real")
    values = replace(model, task=Regression())

    def in_fahrenheit(celsius):
        scale, low, high = celsius.input_scale / 1.8, celsius.input_low * 1.8, celsius.input_high * 1.8
        return replace(celsius, input_scale=scale, input_low=low, input_high=high)

    models = [
        model,
        in_fahrenheit(model),
        replace(model, task=Classification(model.labels[::-1])),
        values,
        replace(values, output_offset=values.output_offset + 32),
        replace(values, output_scale=values.output_scale * 1.8),
    ]
    assert len({mlptool.quantize(each).fingerprint for each in models}) == len(models)


def test_refusals():
    model, x = random_model([4, 3], "real")
    with pytest.raises(mlptool.MlptoolError, match="q31"):
        mlptool.quantize(model, "q31")
    fixed = mlptool.quantize(model)
    with pytest.raises(mlptool.MlptoolError, match="encode"):
        fixed.run(x)
    with pytest.raises(mlptool.MlptoolError, match=r"x\["):
        fixed.encode([[0, np.nan, 0, 0]])
    with pytest.raises(mlptool.MlptoolError, match=r"\b4\b"):
        fixed.encode([[0, 1, 2]])
