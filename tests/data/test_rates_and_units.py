"""A log's rate and units, the tables of several sensors, and where each sample came from."""

from pathlib import Path

import numpy as np
import pytest

import mlptool
from mlptool_trainer.data.held_out import load_held_out
from mlptool_trainer.data.logs.stream import ArrivalRate
from mlptool_trainer.data.options import ReadOptions
from mlptool_trainer.data.reading import read_test_data, read_unlabelled
from mlptool_trainer.data.training_data import prepare_training
from mlptool_trainer.errors import MlptoolError
from support.board_jobs import invoke

RNG = np.random.default_rng(0)
QUICK = {"window": 32, "features": "raw", "epochs": 20}


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def table(path, header, *columns):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    rows = zip(*(np.asarray(column).tolist() for column in columns), strict=True)
    Path(path).write_text(header + "\n" + "".join(",".join(map(str, row)) + "\n" for row in rows))


def wave(seconds, hertz=2):
    return np.sin(2 * np.pi * hertz * seconds)


def movements(folder, rate=50, gain=1.0, takes=3, turned=False):
    seconds = np.arange(4 * rate) / rate
    for label, size in ("rest", 0), ("shake", 0.5):
        for take in range(takes):
            axes = RNG.normal([size * wave(seconds), 0 * seconds, 1 + 0 * seconds], 0.02)[:: -1 if turned else 1]
            table(f"{folder}/{label}/{take}.csv", "millis,x,y,z", 1000 * seconds, *gain * axes)


def only_recording(**options):
    (recording,) = mlptool.read("log.csv", window=8, task="anomaly", **options).whole_recordings()
    return recording


COUNT = np.arange(400)


@pytest.mark.parametrize(
    ("name", "ticks", "rate"),
    [
        ("millis", 20 * COUNT, 50),
        ("timestamp", 16 * COUNT, 62.5),
        ("timestamp", 1.7e12 + 2000 * COUNT, 0.5),
        ("time", 1_700_000_000 * 10**9 + 10**7 * COUNT, 100),
        ("time", COUNT / 25, 25),
        ("t", 5000 * COUNT, 200),
        ("time_ms", 5000 * COUNT, 0.2),
        ("Time (s)", COUNT / 4000, 4000),
        ("micros", 2500 * COUNT + COUNT % 3 * 40, 400),
        ("millis", COUNT * 1000 // 833, 833),
        ("millis", COUNT // 4 * 80, 50),
        (
            "timestamp",
            [
                f"2027-01-04 23:59:{58 + n / 100:06.3f}" if n < 200 else f"2027-01-05 00:00:{n / 100 - 2:06.3f}"
                for n in COUNT
            ],
            100,
        ),
        ("t", COUNT, None),
    ],
)
def test_a_clock_gives_the_rate_and_even_readings_stay_as_they_are(name, ticks, rate):
    x = RNG.normal(size=400)
    table("log.csv", f"{name},x", ticks, x)
    recording = only_recording()
    assert recording.rate == (rate and pytest.approx(rate, rel=0.003))
    assert np.array_equal(recording.readings[:, 0], x)


@pytest.mark.parametrize("steps", [RNG.uniform(10, 30, 400), RNG.choice([20, 40], 400, p=[0.85, 0.15])])
def test_an_uneven_clock_is_evened_out(steps):
    millis = np.cumsum(steps) - steps[0]
    table("log.csv", "millis,x", millis, wave(millis / 1000))
    readings = only_recording(sample_rate=50).readings[:, 0]
    assert len(readings) == pytest.approx(millis[-1] / 20 + 1, rel=0.02)
    assert np.abs(readings[:100] - wave(np.arange(100) * millis[-1] / (len(readings) - 1) / 1000)).max() < 0.1
    assert only_recording().rate == pytest.approx(50, rel=0.03)


@pytest.mark.parametrize("rate", [100, 119, 400])
def test_a_lower_rate_keeps_the_movement_and_the_noise_but_no_tone_that_would_alias(rate):
    seconds = np.arange(40 * rate) / rate
    noise = RNG.normal(0, 50, len(seconds))
    table("log.csv", "millis,a,b,c", 1000 * seconds, 3 + wave(seconds), np.rint(noise), wave(seconds, 47))
    moving, noisy, humming = only_recording(sample_rate=50).readings[10:-10].T
    assert np.abs(moving - 3 - wave(np.arange(10, 1990) / 50)).max() < 0.01
    assert noisy.std() == pytest.approx(50, rel=0.07) and not np.any(noisy % 1)
    assert np.abs(humming).max() < 0.05


def test_a_model_keeps_its_rate_states_it_and_brings_later_logs_to_it():
    movements("at50"), movements("at100", rate=100)
    model = mlptool.train_file("at50", **QUICK).trained
    assert mlptool.load("model.npz").sample_format.rate == 50
    assert "#define MODEL_SAMPLE_RATE 50 " in (mlptool.export_file().folder / "model.h").read_text()
    assert (
        "SAMPLE_RATE = 50 " in (mlptool.export_file(target="micropython", output="py").folder / "model.py").read_text()
    )
    later, own = read_test_data(Path("at100"), model), read_test_data(Path("at50"), model)
    assert np.abs(later.x - own.x).max() < 0.2
    assert [entry["row"] for entry in mlptool.recall("at100/shake/0.csv").results[:2]] == [2, 18]
    assert mlptool.train_file("at100", resume="model.npz", epochs=1).trained.sample_format.rate == 50


def test_classes_at_several_rates_get_the_lowest():
    movements("data", rate=100, takes=5)
    table("data/slow/0.csv", "millis,x,y,z", 20 * COUNT, *RNG.normal(size=(3, 400)))
    assert {each.rate for each in mlptool.read("data", window=32).whole_recordings()} == {50}


@pytest.mark.parametrize(("pause", "rate"), [(0, 200), (1, None)])
def test_readings_that_arrive_steadily_have_a_rate(pause, rate):
    arrivals = ArrivalRate()
    for block in range(100):
        arrivals.add(10, 1e6 + block / 20 + RNG.uniform(0, 0.02) + pause * (block // 30))
    assert arrivals.rate == rate


@pytest.mark.parametrize(
    ("options", "factor"),
    [({"gain": 9.8}, "9.8 times"), ({"gain": 0.1}, "0.1 times"), ({}, None), ({"turned": True}, None)],
)
def test_other_units_are_named_by_their_factor(options, factor):
    movements("data"), movements("new", **options)
    said = [invoke(Path(), "train", "data", "--window", 32, "--features", "raw", "--epochs", 1, "--test", "new").output]
    said += read_test_data(Path("new"), model := mlptool.load("model.npz")).notes[-1:]
    said += [
        invoke(Path(), "recall", "new/rest/0.csv").output,
        str(read_unlabelled(Path("new/shake/0.csv"), model).notes),
    ]
    assert all(factor in text if factor else " times " not in text for text in said)


def phone(folder, header="time,seconds_elapsed,z,y,x", names=("Accelerometer", "Gyroscope")):
    """The second sensor is slower and starts later."""
    for name, seconds, size in zip(names, (np.arange(400) / 100, 0.105 + np.arange(200) / 50), (1, 5), strict=True):
        clocks = [np.rint(1.7e18 + 1e9 * seconds).astype(int), seconds][-header.count(",") + 2 :]
        table(f"{folder}/{name}.csv", header, *clocks, size * wave(seconds), *RNG.normal(size=(2, len(seconds))))


@pytest.mark.parametrize("layout", ["{label}/{take}", "{label}_{take}-2027-01-04_10-00-00"])
def test_a_folder_of_sensors_is_one_recording_joined_by_time(layout):
    for label in "run", "walk":
        for take in range(2):
            phone(folder := "data/" + layout.format(label=label, take=take))
            Path(folder, "Annotation.csv").touch(), Path(folder, "Barometer.csv").touch()
            table(f"{folder}/Metadata.csv", "version,device name", [3], ["Phone"])
            table(f"{folder}/Setup.csv", "version,device name", [3], ["Phone"])
    data = mlptool.read("data", window=32)
    recordings = data.whole_recordings()
    assert [(each.spans[0].label, each.readings.shape[1], each.rate) for each in recordings] == [
        (label, 6, 100) for label in ("run", "run", "walk", "walk")
    ]
    assert np.abs(recordings[0].readings[:, 3] - 5 * recordings[0].readings[:, 0]).max() < 0.05

    model = mlptool.train_file("data", sensors="gyro", **QUICK).trained
    assert (model.sample_format.columns, model.sample_format.rate) == (("z", "y", "x"), 50)
    assert len(mlptool.recall(folder).results) == len(read_test_data(Path("data"), model).x) // 4
    with pytest.raises(MlptoolError, match="Gyroscope"):
        mlptool.read("data", window=32, sensors="compass")


@pytest.mark.parametrize(
    ("folder", "names", "header"),
    [
        ("{label}", ("Accelerometer", "Gyroscope"), "Time (s),X,Y,Z"),
        ("{label}", ("acc_1", "gyro_1"), "Time (s),X,Y,Z"),
        ("", ("{label}_acc", "{label}_gyro"), "Time (s),X,Y,Z"),
        ("{label}", ("wrist", "ankle"), "time,seconds_elapsed,z,y,x"),
    ],
)
def test_other_layouts_of_sensors(folder, names, header):
    for label in "run", "walk":
        phone("data/" + folder.format(label=label), header, [name.format(label=label) for name in names])
        table(f"data/{folder.format(label=label)}/meta/device.csv", "property,value", ["version"], [1.0])
    data = mlptool.read("data", window=32)
    assert (data.readings.shape[2], set(data.y), len(set(data.recordings))) == (6, {"run", "walk"}, 2)


def test_tables_that_may_be_recordings_are_not_joined_unasked_and_sensors_are_never_stacked():
    for label in "run", "walk":
        phone(f"people/{label}", "Time (s),X,Y,Z", ("anna", "ben"))
        phone(f"deep/{label}/1", "Time (s),X,Y,Z", ("wrist", "ankle"))
        for name in "Accelerometer", "Gyroscope":
            table(f"untimed/{label}/{name}.csv", "x,y,z", *RNG.normal(size=(3, 50)))
    assert len(set(mlptool.read("people", window=32).recordings)) == 4
    for data in "deep", "untimed":
        with pytest.raises(MlptoolError, match="--sensors"):
            mlptool.read(data, window=32)
    assert mlptool.read("deep", window=32, sensors=["wrist", "ankle"]).readings.shape[2] == 6


def test_the_learned_recordings_are_whole_but_for_what_is_scored():
    x, labels = RNG.normal(size=3000), np.repeat(list("abc") * 10, [150, 140, 10] * 10)
    table("log.csv", "x,label", x, np.where(labels == "c", "a", labels))
    data = prepare_training(Path("log.csv"), ReadOptions(window=32), None, 0.2, None)
    learned = np.concatenate([each.readings[:, 0] for each in data.learning.whole_recordings()])
    assert set(data.learning.x.ravel()) <= set(learned) and not set(learned) & set(data.scoring.x.ravel())
    assert 2000 < len(learned) == len(set(learned))
    for recording in data.learning.whole_recordings():
        assert np.array_equal(recording.readings[:, 0], x[recording.rows - 2])
        assert all(
            set(labels[recording.rows[start:stop] - 2]) <= {label, "c"} for start, stop, label in recording.spans
        )


def test_held_out_samples_keep_their_places():
    movements("data")
    held = load_held_out(Path("model.npz"), mlptool.train_file("data", **QUICK).trained)
    for sample in 0, -1:
        file, row = held.place(sample).file, held.place(sample).row
        assert [float(cell) for cell in file.read_text().splitlines()[row - 1].split(",")[1:]] == held.x[
            sample, :3
        ].tolist()
