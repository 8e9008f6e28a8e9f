"""Training time-delay networks, and scoring them on streams."""

import numpy as np
import pytest

import mlptool
from mlptool_trainer.data.reading import read_training_data
from mlptool_trainer.learning.layers import LayeredNetwork, Pooling, TimeDelayLayer
from mlptool_trainer.learning.network import Objective
from mlptool_trainer.learning.training import train_on
from mlptool_trainer.model.activations import Activation
from mlptool_trainer.model.events import USUAL_LEAD
from support.sounds import RATE, word, write_wav


@pytest.mark.parametrize("pooling", [("max",), ("mean", "max")])
@pytest.mark.parametrize("normalises", [False, True])
def test_gradients_match_finite_differences(pooling, normalises):
    random = np.random.default_rng(0)
    layers = [TimeDelayLayer(2, 3, 2, 4, normalises, 0), TimeDelayLayer(4, 2, 2, 3, normalises, 0), Pooling(pooling)]
    sizes = 3 * len(pooling), 2
    network = LayeredNetwork(layers, sizes, [Activation("identity")], Objective("cross-entropy"), np.float64)
    network.parameters[:] = random.normal(0, 0.7, network.parameters.shape)
    inputs, targets = random.normal(size=(5, 16, 2)), random.dirichlet(np.ones(2), 5).T
    network.backpropagate(inputs, targets)
    slopes = np.zeros_like(network.parameters)
    for index, value in enumerate(network.parameters.copy()):
        for sign in 1, -1:
            network.parameters[index] = value + sign * 1e-6
            slopes[index] += sign * network.loss(inputs, targets) / 2e-6
        network.parameters[index] = value
    assert np.count_nonzero(slopes) > len(slopes) / 2
    np.testing.assert_allclose(network.gradient, slopes, atol=1e-6)


def gesture(label, random, length=24):
    """Two bumps, which differ only in their order."""
    bump = np.hanning(length // 2)[:, None] * random.uniform(0.8, 1.2)
    return np.vstack([bump * (1, 0, 0), bump * (0, 1, 0)][:: 1 if label == "there" else -1])


def cut_gestures(count, seed=0):
    random, y = np.random.default_rng(seed), np.resize(["there", "back"], count)
    x = random.normal((0, 0, 1), 0.05, (count, 64, 3))
    for window, label, start in zip(x, y, random.integers(0, 40, count), strict=True):
        window[start : start + 24] += gesture(label, random)
    return x, y


def accuracy_in_integers(model, x, y):
    fixed = mlptool.quantize(model)
    return np.mean(model.labels[fixed.run(fixed.encode(x)).argmax(axis=1)] == y)


@pytest.mark.parametrize("options", [{}, {"format": "q4"}, {"reject": True}, {"hidden": (8, 12)}], ids=str)
def test_gestures_are_known_wherever_they_lie(options):
    model = mlptool.train(*cut_gestures(40), features="time-delay", epochs=6, **options)
    assert accuracy_in_integers(model, *cut_gestures(100, seed=1)) > 0.9
    assert model.time_delay.widths[1:] == ((8, 12, 12) if "hidden" in options else (32, 32, 32))
    if "reject" in options:
        assert (model.predict(np.random.default_rng(0).normal(0, 3, (5, 64, 3))) == "unknown").all()


def test_resuming_keeps_what_was_learned_and_can_add_a_class():
    x, y = cut_gestures(60)
    first = mlptool.train(x[:40], y[:40], features="time-delay", epochs=4)
    again = mlptool.train(x[:40], y[:40], resume=first, epochs=1, rate=1e-9)
    assert np.array_equal(again.predict(x), first.predict(x))
    x[40:], y[40:] = np.random.default_rng(0).normal((0, 0, 1), 0.05, (20, 64, 3)), "still"
    assert accuracy_in_integers(mlptool.train(x, y, resume=first, epochs=6), x, y) > 0.9


@pytest.mark.parametrize(
    ("options", "cause"), [({"activation": "tanh"}, "activation"), ({"regression": True}, "classes")]
)
def test_what_time_delay_layers_cannot_do_is_refused(options, cause):
    with pytest.raises(mlptool.MlptoolError, match=cause):
        mlptool.train(cut_gestures(8)[0], np.arange(8) % 2, features="time-delay", **options)


def write_log(path, count, seed):
    random, rows = np.random.default_rng(seed), ["x,y,z,label"]
    for label in random.permutation(np.resize(["there", "back"], count)):
        for name, readings in ("background", np.zeros((random.integers(80, 150), 3))), (label, gesture(label, random)):
            rows += [f"{x:.3f},{y:.3f},{z:.3f},{name}" for x, y, z in random.normal(readings + np.eye(3)[2], 0.05)]
    path.write_text("\n".join([*rows, *rows[1:80]]))  # it ends in background, as it began
    return path


def test_a_log_is_learned_as_a_stream_and_each_gesture_is_reported_once(tmp_path):
    log, test = write_log(tmp_path / "log.csv", 24, 0), write_log(tmp_path / "test.csv", 20, 1)
    result = mlptool.train_file(log, tmp_path / "model.npz", test=test, window=48, epochs=15)
    own = result.events[0]
    assert result.features == ("time-delay",)
    assert (own.events, own.once, own.missed, own.wrong, own.false) == (20, 20, [], [], [])


def test_fit_narrows_the_layers(tmp_path):
    log = write_log(tmp_path / "log.csv", 24, 0)
    result = mlptool.train_file(log, tmp_path / "model.npz", window=48, fit="uno", epochs=3, fit_time=600)
    assert result.features == ("time-delay",) and result.ram <= 2048 and result.flash <= 32_256


@pytest.mark.parametrize(("tilt", "turn"), [(90, 30), (12, None)])
def test_axes_are_turned_unless_that_loses_the_classes(tilt, turn, tmp_path):
    random = np.random.default_rng(0)
    for name, angle in ("flat", 0), ("tilted", np.radians(tilt)):
        (tmp_path / "data" / name).mkdir(parents=True)
        for number in range(6):
            readings = random.normal((np.sin(angle), 0, np.cos(angle)), 0.02, (200, 3))
            np.savetxt(tmp_path / "data" / name / f"{number}.csv", readings, "%.3f", ",", header="x,y,z", comments="")
    result = mlptool.train_file(tmp_path / "data", tmp_path / "model.npz", window=16, features="statistics", epochs=30)
    assert result.accuracy == 1 and result.trained.settings.get("turn") == turn


def write_words(folder):
    random = np.random.default_rng(0)
    for number in range(10):
        for name in "up", "down":
            sound = np.pad(word(name, random), RATE // 4)
            write_wav(folder / name / f"{number}.wav", sound + random.normal(0, 0.002, len(sound)))
    for number in range(5):
        others = np.concatenate([np.pad(word("flat", random), RATE // 3) for _ in range(10)])
        write_wav(folder / "background" / f"{number}.wav", others + random.normal(0, 0.01, len(others)))


def test_a_model_with_bounded_outputs_gets_a_threshold_that_it_can_reach(tmp_path):
    write_words(tmp_path / "words")
    own = mlptool.train_file(tmp_path / "words", tmp_path / "model.npz", output_activation="sigmoid").events[0]
    assert own.threshold < 1 and own.once >= 3 and not own.false


@pytest.mark.slow
def test_words_are_reported_once_and_the_threshold_follows_the_wish(tmp_path):
    write_words(tmp_path / "words")
    quick = {"output": tmp_path / "model.npz", "epochs": 8, "hidden": 16}
    strict = mlptool.train_file(tmp_path / "words", **quick)
    own = strict.events[0]
    assert (own.events, own.once, own.wrong, own.false) == (4, 4, [], []) and own.fewest_per_hour > 100
    saved = mlptool.load(tmp_path / "model.npz")
    assert saved.events.threshold == own.threshold and len(saved.time_delay.means) == saved.sizes[0]
    lax, stricter = (mlptool.train_file(tmp_path / "words", false_events=wish, **quick) for wish in (5000, 0.01))
    assert USUAL_LEAD == lax.events[0].threshold <= own.threshold < stricter.events[0].threshold


def test_fit_keeps_to_a_share_of_the_processor(tmp_path):
    options = {"output": tmp_path / "model.npz", "window": 48, "epochs": 1, "fit_time": 600}
    log = write_log(tmp_path / "log.csv", 24, 0)
    ample = mlptool.train_file(log, fit="100%", sample_rate=1000, **options)
    tight = mlptool.train_file(log, fit=f"{50 * ample.busy_share:.4f}%", sample_rate=1000, **options)
    mlptool.export_file(tmp_path / "model.npz", tmp_path / "build", allow_drop=100)
    assert mlptool.bench(tmp_path / "build", "virtual-m0").busy_share <= ample.busy_share / 2
    assert tight.trained.time_delay.widths[1] < ample.trained.time_delay.widths[1]
    with pytest.raises(mlptool.MlptoolError, match="rate"):
        mlptool.train_file(log, fit="10%", **options)


@pytest.mark.parametrize(("seconds", "is_named"), [(0.6, False), (2.1, True), (3.2, True)])
def test_a_word_that_is_too_long_to_be_seen_whole_is_named(seconds, is_named, tmp_path):
    random, said = np.random.default_rng(0), []
    for number in range(4):
        sound = np.pad(0.3 * np.sin(np.linspace(0.5, 1.5, int(seconds * RATE)).cumsum()), RATE * 3 // 4)
        write_wav(tmp_path / "words" / "phrase" / f"{number}.wav", sound + random.normal(0, 0.003, len(sound)))
        write_wav(tmp_path / "words" / "background" / f"{number}.wav", random.normal(0, 0.003, 6 * RATE))
    train_on(read_training_data(tmp_path / "words")[0], {"epochs": 1}, say=said.append)
    assert any("phrase" in line for line in said) == is_named
