"""`--task anomaly` and `--reject`."""

import numpy as np
import pytest

import mlptool
from support.board_jobs import refusal, succeed
from support.knowing import blobs, hum, trained
from support.pictures import drawn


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


@pytest.mark.slow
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
    write_log(tmp_path / "other" / "upstairs.csv", hum(10, [0.7], seed=1))  # which may be a healthy place
    tested = succeed(tmp_path, "test", "other")
    assert (tested["accuracy"], tested["recall"], tested["alarms"]["unscored"]) == (None, {}, {"upstairs": 1})
    assert succeed(tmp_path, "report", "--data", "other")["fixed_accuracy"] is None
    recalled = succeed(tmp_path, "recall", "new/healthy_but_loose.csv")
    assert {each["label"] for each in recalled["results"]} == {"anomaly"}


def test_one_class_points_to_the_task_anomaly(tmp_path):
    for take in 1, 2:
        write_log(tmp_path / "data" / "normal" / f"{take}.csv", hum(10, [0.5], seed=take))
    assert "--task anomaly" in refusal(tmp_path, "train", "data", "--window", "64")


def test_a_test_part_may_hold_other_labels_and_rejection_outlasts_a_resume(tmp_path):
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


def vibration(count, seed=0, rattle=0.0):
    """Windows of three axes in g, from a sensor that lies flat."""
    random, time = np.random.default_rng(seed), np.arange(64)[:, None]
    phases = random.uniform(0, 7, (count, 1, 3))
    return random.normal(0.05 * np.sin(0.4 * time + phases) + rattle * np.sin(2 * time) + (0, 0, 1), 0.005)


def alarms(model, x):
    fixed = mlptool.quantize(model)
    return np.mean(fixed.run(fixed.encode(x)).argmax(axis=1) == len(model.labels) - 1)


def test_a_tilted_sensor_is_no_anomaly_but_a_rattle_and_a_stuck_axis_are():
    model, later = mlptool.train(vibration(300), task="anomaly"), vibration(200, seed=1)
    cos, sin = np.cos(np.radians(5)), np.sin(np.radians(5))
    assert alarms(model, later @ [[1, 0, 0], [0, cos, sin], [0, -sin, cos]]) < 0.04
    assert alarms(model, later + np.array([0.5, 0.5, -0.3])) < 0.04
    assert alarms(model, vibration(50, rattle=0.03)) == alarms(model, later * (1, 0, 1)) == 1
    assert alarms(mlptool.train(vibration(300), task="anomaly", level=True), later + 0.5) == 1


@pytest.mark.parametrize("header", ["acc_x,acc_y,acc_z,temp", ""])
def test_a_temperature_beside_the_axes_is_watched(tmp_path, header):
    def readings(count, seed, degrees):
        return np.dstack([vibration(count, seed), np.random.default_rng(seed).normal(degrees, 0.2, (count, 64))])

    np.savetxt(tmp_path / "log.csv", readings(60, 0, 40).reshape(-1, 4), "%.4f", ",", header=header, comments="")
    model = mlptool.train_file(tmp_path / "log.csv", tmp_path / "model.npz", window=64, task="anomaly").trained
    assert alarms(model, readings(100, 1, 40.1) + np.array([0.1, 0, 0, 0])) < 0.05
    assert alarms(model, readings(20, 1, 42)) == 1


def test_a_knock_in_the_healthy_data_leaves_the_threshold_alone():
    x = vibration(300)
    clean = mlptool.train(x, task="anomaly")
    x[100:106, 20:40] += np.random.default_rng(0).normal(0, 0.3, (6, 20, 3))
    knocked = mlptool.train(x, task="anomaly")
    assert knocked.clusters.threshold < 1.5 * clean.clusters.threshold
    assert alarms(knocked, vibration(50, rattle=0.03)) == 1


def with_faults(names):
    x, y = blobs(300)
    return x, np.array(names)[y]


@pytest.mark.parametrize(
    ("names", "options"),
    [
        (["normal", "normal", "abnormal"], {}),
        (["slow", "fast", "Faulty"], {}),
        (["OK", "no_fault", "not-ok"], {}),
        (["low", "high", "bearingFailure"], {}),
        ([0, 0, 1], {"normal": 0}),
        (["normal", "fast", "inner race"], {"normal": "normal,fast"}),
    ],
)
def test_faults_are_never_learned_as_normal(names, options, tmp_path):
    x, y = with_faults(names)
    mlptool.train(x, y, task="anomaly", **options).save(tmp_path / "model.npz")
    model = mlptool.load(tmp_path / "model.npz")
    assert alarms(model, x[2::3]) == 1 and model.accuracy(model.outputs(x), y) > 0.95


@pytest.mark.parametrize("names", [[0, 0, 1], ["yes", "no", "no"], ["normal", "normal", "inner race"], ["bad"] * 3])
def test_it_asks_where_the_labels_leave_open_what_is_normal(names):
    with pytest.raises(mlptool.MlptoolError, match="--normal"):
        mlptool.train(*with_faults(names), task="anomaly")


@pytest.mark.parametrize(("column", "names"), [("anomaly", ["0", "0", "1"]), ("status", ["RUN", "RUN", "BROKEN"])])
def test_a_column_that_marks_faults_is_no_input(tmp_path, column, names):
    rows = (f"{a:.3f},{label},{b:.3f}" for (a, b, *_), label in zip(*with_faults(names), strict=True))
    (tmp_path / "pump.csv").write_text("\n".join([f"heat,{column},flow", *rows]))
    result = mlptool.train_file(tmp_path / "pump.csv", tmp_path / "model.npz", task="anomaly", normal=names[0])
    assert result.inputs == 2 and result.alarms.caught > 0.9


def test_a_recorded_class_named_unknown_is_learned():
    x, y = with_faults(["yes", "unknown", "no"])
    x[1::3] = x[::3] + 3 * np.eye(7)[0]  # too near to be rejected by its distance
    model = mlptool.train(x, y, reject=True, epochs=60)
    assert model.labels.tolist() == ["no", "yes", "unknown"] and np.mean(model.predict(x) == y) > 0.9
    assert (model.predict(x + 50) == "unknown").all()


@pytest.mark.parametrize("options", [{"reject": True, "epochs": 100}, {"task": "anomaly"}])
@pytest.mark.slow
def test_clean_drawings_are_known_and_those_saved_under_the_last_label_are_learned(options, tmp_path):
    path = tmp_path / "model.npz"
    last = mlptool.train_file(None, path, **options).labels[-1]
    (tmp_path / "drawings" / last).mkdir(parents=True)
    files = [tmp_path / f"{digit}.png" for digit in range(10)]
    files[7] = tmp_path / "drawings" / last / "7.png"  # with a bar, which this user does not want
    for digit, file in enumerate(files):
        drawn(digit, 400, (80, 80), 34, (560, 560)).save(file)

    def rejected():
        return [digit for digit, each in enumerate(mlptool.recall(*files, model=path).results) if each["label"] == last]

    assert rejected() == []
    again = {"resume": path, "epochs": 100} if "reject" in options else options
    mlptool.train_file(None, path, add=[tmp_path / "drawings"], **again)
    assert rejected() == [7]
