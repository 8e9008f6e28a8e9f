"""`--task anomaly` and `--reject`."""

import numpy as np
import pytest

import mlptool
from support.board_jobs import refusal, succeed
from support.knowing import blobs, hum, trained


def write_log(path, windows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n\n".join("\n".join(f"{a:.0f},{b:.0f}" for a, b in window) for window in windows) + "\n")


@pytest.mark.parametrize("options", [{"task": "anomaly"}, {"reject": True, "epochs": 20}])
@pytest.mark.parametrize("rate", [0.02, 0.2])
def test_new_samples_raise_about_the_named_share_of_false_alarms(options, rate):
    model = mlptool.train(*blobs(900, inputs=20), false_alarms=rate, **options)
    alarms = np.mean(model.predict(blobs(3000, inputs=20, seed=1)[0]) == model.labels[-1])
    assert model.clusters.false_alarms == rate and rate / 3 < alarms < rate * 1.5


@pytest.mark.parametrize("options", [{"task": "anomaly"}, {"reject": True, "epochs": 20}])
def test_stuck_saturated_and_silent_sensors_are_no_class(options):
    x = np.concatenate([hum(60, [0.5]), hum(60, [0.5], size=0)])  # the second class lies still, but for its noise
    model = mlptool.train(x, np.repeat(["on", "off"], 60), features="auto", **options)
    one_stuck = hum(1, [0.5], seed=9) * [1, 0] + [0, 200]
    broken = np.concatenate([np.full((1, 64, 2), level) for level in (200, 0, 32767, -32768)] + [one_stuck])
    fixed = mlptool.quantize(model)
    assert (model.predict(broken) == model.labels[-1]).all()
    assert (fixed.run(fixed.encode(broken)).argmax(axis=1) == len(model.labels) - 1).all()
    assert not fixed.saturates(broken).any()


def test_a_microphones_hiss_is_no_word():
    random, time = np.random.default_rng(0), np.arange(4000)
    bursts = np.exp(-(((time - random.uniform(1500, 2500, (40, 1))) / 300) ** 2))
    words = bursts * np.where(np.arange(40)[:, None] % 2, np.sin(time / 3), random.normal(size=(40, 4000)) / 3)
    model = mlptool.train((9000 * words).round(), np.arange(40) % 2, sample_rate=8000, reject=True, epochs=2)
    hiss = random.normal(0, [[2], [300]] * 10, (20, 4000)).round()
    assert model.clusters.avoided and (model.predict(hiss) == "unknown").all()
    fixed = mlptool.quantize(model)
    assert (fixed.run(fixed.encode(hiss)).argmax(axis=1) == 2).all()


@pytest.mark.parametrize("kind", ["pictures", "rejecting", "rejecting with examples", "anomaly", "anomaly of windows"])
def test_the_integers_and_the_file_keep_the_float_models_answers(kind, tmp_path):
    model, x = trained(kind)
    model.save(tmp_path / "model.npz")
    assert mlptool.load(tmp_path / "model.npz").is_same_as(model)
    fixed = mlptool.quantize(model)
    assert np.abs(fixed.decode(fixed.run(fixed.encode(x))) - model.outputs(x)).max() < 0.5


def test_a_column_that_never_changed_is_watched_too():
    x = np.column_stack([blobs()[0], np.zeros(240)])
    model = mlptool.train(x, task="anomaly")
    assert (model.predict(x[:20] + np.eye(8)[7]) == "anomaly").all()


def test_from_one_log_without_labels_to_a_tested_board(tmp_path):
    write_log(tmp_path / "data" / "healthy.csv", hum(60, [0.5]))
    assert "--task anomaly" in refusal(tmp_path, "train", "data", "--window", "64")
    assert succeed(tmp_path, "train", "data", "--window", "64", "--task", "anomaly")["false_alarms"] == 1 / 49
    write_log(tmp_path / "new" / "healthy.csv", hum(10, [0.5], seed=1))
    write_log(tmp_path / "new" / "healthy_but_loose.csv", hum(10, [0.7], seed=1))
    for command in ["export"], ["flash"], ["bench"]:
        succeed(tmp_path, *command)
    tested = mlptool.test(tmp_path / "build", tmp_path / "new")
    assert (tested.mismatches, tested.recall["anomaly"]) == (0, 1) and tested.recall["normal"] >= 0.9
    recalled = succeed(tmp_path, "recall", "new/healthy_but_loose.csv")
    assert {each["label"] for each in recalled["results"]} == {"anomaly"}


def test_one_class_points_to_the_task_anomaly(tmp_path):
    for take in 1, 2:
        write_log(tmp_path / "data" / "normal" / f"{take}.csv", hum(10, [0.5], seed=take))
    assert "--task anomaly" in refusal(tmp_path, "train", "data", "--window", "64")


def test_a_test_part_may_hold_strangers_and_rejection_outlasts_a_resume(tmp_path):
    x, y = blobs()
    np.savez(tmp_path / "data.npz", x_train=x[y < 2], y_train=y[y < 2], x_test=blobs(seed=1)[0], y_test=y)
    first = mlptool.train_file(tmp_path / "data.npz", tmp_path / "model.npz", reject=True, epochs=20)
    again = mlptool.train_file(resume=tmp_path / "model.npz", epochs=5)
    for result in first, again:
        assert result.labels == ["0", "1", "unknown"] and result.accuracy > 0.9
        assert result.alarms.caught == 1 and result.alarms.false < 0.1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"task": "anomaly", "hidden": (8,)}, "trains no network"),
        ({"reject": True, "regression": True}, "model of classes"),
        ({"false_alarms": 0.1}, "only with reject"),
    ],
)
def test_options_without_a_meaning_are_refused(options, cause):
    with pytest.raises(mlptool.MlptoolError, match=cause):
        mlptool.train(*blobs(), **options)


def test_too_few_samples_for_a_threshold_are_refused():
    with pytest.raises(mlptool.MlptoolError, match="too few"):
        mlptool.train(blobs(3)[0], task="anomaly")
