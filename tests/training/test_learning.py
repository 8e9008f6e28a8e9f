"""What `train` achieves, through its public options."""

import tracemalloc

import cv2
import numpy as np
import pytest

import mlptool
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.learning.settings import METHODS
from mlptool_trainer.learning.training import train
from mlptool_trainer.model.activations import TRAINABLE
from support.training_data import digits, score

XOR = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0])


def on_digits(**options):
    return train(digits()[0].x, digits()[0].y, **options)


def curves(count=400):
    x = np.random.default_rng(0).uniform(-2, 2, (count, 2))
    return x, np.column_stack([1000 + 50 * np.sin(x[:, 0]), 1e-3 * x[:, 0] * x[:, 1]])


@pytest.mark.parametrize(
    "options", [*({"method": name} for name in METHODS), {"preset": "classic"}, {"preset": "opencv"}], ids=str
)
def test_xor(options):
    assert train(*XOR, hidden=(8,), **options).predict(XOR[0]).tolist() == [0, 1, 1, 0]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.slow
def test_each_method_learns_classes_and_values_with_its_defaults(method):
    epochs = 20 if method == "backprop" else None
    assert score(on_digits(method=method, epochs=epochs), digits()[1]) > 0.95
    x, y = curves()
    model = train(x, y, method=method, epochs=epochs and 100)
    assert model.accuracy(model.outputs(x), y) > 0.95


@pytest.mark.parametrize("last", ["identity", "same"])
@pytest.mark.parametrize("name", TRAINABLE)
def test_each_activation_learns_and_quantizes(name, last):
    model = on_digits(activation=name, output_activation=last, epochs=60)
    fixed, x = mlptool.quantize(model), digits()[1].x
    assert np.mean(fixed.run(fixed.encode(x)).argmax(axis=1) == model.predict(x)) > 0.99
    assert score(model, digits()[1]) > (0.8 if name == "threshold" else 0.9)


def opencv_accuracy(method, epochs, seed):
    """OpenCV always draws the same first weights, so the seed shuffles the pixels and samples that they meet."""
    (learn, test), random = digits(), np.random.default_rng(seed)
    pixels, rows = random.permutation(64), random.permutation(len(learn.x))
    x, test_x = (part[:, pixels].astype(np.float32, order="C") for part in (learn.x[rows], test.x))
    network = cv2.ml.ANN_MLP.create()
    network.setLayerSizes(np.array([64, 32, 10]))
    network.setActivationFunction(cv2.ml.ANN_MLP_SIGMOID_SYM)
    if method == "backprop":
        network.setTrainMethod(cv2.ml.ANN_MLP_BACKPROP, 0.1, 0.1)
    network.setTermCriteria((cv2.TERM_CRITERIA_MAX_ITER | cv2.TERM_CRITERIA_EPS, epochs, 1e-15))
    network.train(x, cv2.ml.ROW_SAMPLE, np.eye(10, dtype=np.float32)[learn.y[rows]])
    return np.mean(network.predict(test_x)[1].argmax(axis=1) == test.y)


@pytest.mark.parametrize(("method", "epochs"), [("rprop", 100), ("backprop", 15)])
@pytest.mark.slow
def test_accuracy_is_at_least_that_of_opencv(method, epochs):
    """One run of either side is chaotic, by up to several points, so their means are compared."""
    seeds, options = range(24), {"preset": "opencv", "method": method, "epochs": epochs, "min_change": 0}
    ours = [score(on_digits(seed=seed, **options), digits()[1]) for seed in seeds]
    assert np.mean(ours) >= np.mean([opencv_accuracy(method, epochs, seed) for seed in seeds])


def test_the_seed_decides_the_model():
    images = digits()[0].x.reshape(-1, 8, 8)
    a, b, c = (train(images, digits()[0].y, epochs=3, seed=seed).outputs(images) for seed in (1, 1, 2))
    assert np.array_equal(a, b) and not np.array_equal(a, c)


def test_relu_outputs_are_mostly_zero_and_ranges_are_recorded():
    model, x = on_digits(), digits()[0].x
    first, last = model.layers
    sums = (x * model.input_scale + model.input_offset) @ first.weights + first.bias
    assert first.sum_range == pytest.approx((sums.min(), sums.max()))
    assert first.zero_share == pytest.approx(np.mean(x == 0))
    assert last.zero_share == pytest.approx(np.mean(sums <= 0))
    assert last.zero_share > 0.65
    assert np.ptp(model.input_scale) == 0


@pytest.mark.parametrize(
    "labels", [["b", "a"], [7, -3], [2.0, 1.0], [True, False], np.array(["猫", 'x"y'], object)], ids=str
)
def test_labels_come_back_as_given(labels):
    y = np.array(labels)[XOR[1]]
    model = train(XOR[0], y)
    assert model.predict(XOR[0]).tolist() == y.tolist()
    assert model.predict(XOR[0][1]) == y[1]
    assert model.probabilities(model.outputs(XOR[0])).shape == (4, 2)


def test_columns_of_any_size_count_and_constant_ones_do_not():
    random = np.random.default_rng(0)
    signs = random.choice([-1, 1], (300, 2)) + random.normal(0, 0.2, (300, 2))
    x = np.column_stack([1e-6 * signs[:, 0], 1e9 + signs[:, 1], np.full(300, 0.1), 1e6 * random.random(300)])
    y = signs.prod(axis=1) > 0
    model = train(x, y, epochs=100)
    assert np.mean(model.predict(x) == y) > 0.99
    assert np.array_equal(model.outputs(x + np.array([0, 0, 5, 0])), model.outputs(x))


def test_a_flag_beside_wide_whole_columns_counts():
    random = np.random.default_rng(0)
    x = np.column_stack([random.integers(0, 4096, (400, 20)), random.integers(0, 2, 400)])
    assert np.mean(train(x[:300], x[:300, -1], epochs=50).predict(x[300:]) == x[300:, -1]) == 1


@pytest.mark.parametrize(
    "options", [{}, {"preset": "opencv"}, {"activation": "sigmoid", "output_activation": "same"}], ids=str
)
@pytest.mark.slow
def test_regression_answers_in_the_users_units(options):
    x, y = curves()
    errors = train(x, y, **options).predict(x) - y
    assert (np.sqrt(np.mean(errors**2, axis=0)) < 0.25 * y.std(axis=0)).all()


def test_one_feature_and_one_target_need_no_second_axis():
    x = np.linspace(0, 6, 200)
    np.testing.assert_allclose(train(x, np.sin(x)).predict(x), np.sin(x), atol=0.1)


def test_stopping_by_error():
    errors = on_digits(method="rprop", target_error=0.05).history["training error"]
    assert errors[-1] < 0.05 <= min(errors[:-1])
    errors = on_digits(method="rprop", min_change=0.001, patience=1).history["training error"]
    changes = np.abs(np.diff(errors))
    assert changes[-1] < 0.001 <= changes[:-1].min()


def test_stopping_by_validation_keeps_the_best_epoch():
    model = on_digits(method="rprop", validation=0.2, patience=5)
    losses = model.history["validation loss"]
    best = int(np.argmin(losses)) + 1
    assert len(losses) == best + 5 and f"epoch {best}" in model.stop_reason
    shorter = on_digits(method="rprop", validation=0.2, epochs=best)
    assert np.array_equal(model.layers[0].weights, shorter.layers[0].weights)


@pytest.mark.parametrize("number_format", ["q15", "q4"])
def test_ctrl_c_returns_the_model_so_far(number_format):
    def press(done, _remark):
        if done >= 0.02:
            raise KeyboardInterrupt

    model = on_digits(epochs=1000, progress=press, format=number_format)
    assert (model.stop_reason, len(model.history["training error"])) == ("interrupted", 20)
    assert (model.layers[0].steps is None) == (number_format == "q15")
    assert score(model, digits()[1]) > 0.9


def test_resuming_goes_on_from_the_same_weights_with_the_same_method():
    first = on_digits(preset="classic", hidden=(20,), epochs=2)
    second = on_digits(resume=first, epochs=2)
    errors = second.history["training error"]
    assert len(errors) == 4 and errors[2] < errors[1]
    assert second.sizes == first.sizes and not second.layers[0].bias.any()
    with pytest.raises(MlptoolError, match="hidden cannot change"):
        on_digits(resume=first, hidden=(8,))
    assert train(digits()[0].x, digits()[0].y + 1, resume=first, epochs=1).labels.tolist() == list(range(11))


@pytest.mark.parametrize("method", ["adam", "backprop", "batch"])
def test_divergence_is_reported(method):
    with pytest.raises(MlptoolError, match=r"diverged.*rate"):
        train(*curves(), method=method, rate=1e4, epochs=30)


@pytest.mark.parametrize("preset", ["classic", "opencv"])
def test_a_network_that_jams_has_diverged_too(preset):
    with pytest.raises(MlptoolError, match="diverged"):
        on_digits(preset=preset, method="backprop", rate=1000, epochs=3)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"rate": 0}, "rate must be above 0"),
        ({"rate": float("nan")}, "rate must be"),
        ({"weight_decay": 1000}, "weight_decay times rate"),
        ({"momentum": 1}, "momentum must be"),
        ({"epochs": 2.5}, "epochs must be a whole number"),
        ({"seed": -1}, "seed must be"),
        ({"hidden": (8, 0)}, "hidden must be"),
        ({"hidden": (10**6,)}, "the limit is"),
        ({"activation": "swish"}, "activation must be one of"),
        ({"preset": "other"}, "preset must be one of"),
        ({"format": "q3"}, "format must be one of"),
        ({"hiden": 3}, "did you mean hidden"),
        ({"method": "rprop", "step_grow": 1}, "step_grow must be above 1"),
        ({"method": "rprop", "step_max": 0.01}, "step_start must lie between"),
        ({"method": "rprop", "rate": 0.1}, "rate has no meaning"),
        ({"alpha": 2}, "alpha has a meaning only"),
        ({"augment": "affine"}, "augment needs images"),
        ({"regression": True, "loss": "cross-entropy"}, "for classes"),
        ({"validation": 0.2}, "too few samples"),
    ],
    ids=str,
)
def test_bad_options_are_refused_by_name(options, words):
    with pytest.raises(MlptoolError, match=words):
        train(*XOR, **options)


@pytest.mark.parametrize(
    ("x", "y", "words"),
    [
        ([[1, np.nan], [2, 3]], [0, 1], r"x\[0, 1\] is not a finite"),
        ([[1], [2]], [0.5, np.inf], r"y\[1\] is not a finite"),
        ([[1], [2]], ["a", None], "missing value"),
        ([[1, 2], [3]], [0, 1], "rows of one length"),
        ([["a"], ["b"]], [0, 1], "real numbers"),
        ([[1], [2]], [0], "2 samples"),
        ([], [], "one row of features"),
        ([[1], [2]], [3, 3], "at least two classes"),
        ([[1e300], [2]], [0, 1], "the limit"),
        (np.zeros((100, 1)), np.arange(100), "regression=True"),
    ],
)
def test_bad_samples_are_refused(x, y, words):
    with pytest.raises(MlptoolError, match=words):
        train(x, y)


@pytest.mark.parametrize("method", ["adam", "rprop"])
def test_large_byte_data_is_never_turned_into_floats_whole(method):
    random = np.random.default_rng(0)
    x = random.integers(0, 256, (30_000, 784), np.uint8)
    tracemalloc.start()
    train(x, x[:, 0] > 127, epochs=1, method=method)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes
