"""Events among rests, the background, and what helps with the data in its second week."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import mlptool
from mlptool_trainer.data import held_out
from mlptool_trainer.data.options import ReadOptions
from mlptool_trainer.data.schema import Schema
from mlptool_trainer.data.sound.sound_sets import sound_samples
from mlptool_trainer.data.training_data import prepare_training
from mlptool_trainer.errors import MlptoolError
from support.reading import read_like
from support.sounds import RATE, word, write_wav, write_words


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def random():
    return np.random.default_rng(0)


def prepared(path, **options):
    return prepare_training(Path(path), ReadOptions(**options), None, 0.2, None)


def save(path, readings):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, readings, "%.4f", ",", header="x,y,z", comments="")


def rest(random, count, gravity=(0, 0, 1)):
    return random.normal(gravity, 0.005, (count, 3))


def moving(random, count, size=1.0):
    return size * np.sin(np.arange(count)[:, None] * random.uniform(0.3, 0.5) + random.uniform(0, 7, 3))


def repeated(random, size=1.0, gravity=(0, 0, 1)):
    """Five gestures of 40 readings, each in the middle of 200."""
    readings = rest(random, 1000, gravity)
    for start in range(80, 1000, 200):
        readings[start : start + 40] += moving(random, 40, size) * np.hanning(40)[:, None]
    return readings


@pytest.mark.parametrize(("resting", "background"), [("idle", "idle"), ("still", "still"), (None, "background")])
def test_a_gesture_that_is_made_again_and_again_is_cut_out(random, resting, background):
    for take in range(3):
        save(f"data/flick/{take}.csv", repeated(random))
        save(f"data/swing/{take}.csv", repeated(random))
        save(f"data/walk/{take}.csv", rest(random, 500) + moving(random, 500))
        if resting:
            save(f"data/{resting}/{take}.csv", rest(random, 500))
    save("data/flick/none.csv", rest(random, 1000))
    data = mlptool.read("data", window=64)
    assert (data.sample_format.background, data.sample_format.repeated) == ((background,), ("flick", "swing"))
    assert np.abs(data.provenance.rows[data.y == "flick"] % 200 - 70).max() < 8 and np.sum(data.y == "flick") == 15
    assert np.ptp(data.readings[data.y == background], axis=1).max() < 0.2
    assert any("none.csv" in note for note in data.notes)
    assert np.array_equal(read_like(Path("data"), data).y, data.y)
    assert np.sum(mlptool.read("data", window=64, plain=True).y == "swing") == 3 * 59


def test_postures_in_which_someone_stirs_are_not_cut_up(random):
    for take in range(3):
        save(f"data/sit/{take}.csv", repeated(random, 0.3))
        save(f"data/lie/{take}.csv", repeated(random, 0.3, (1, 0, 0)))
    assert set(mlptool.read("data", window=64).y) == {"sit", "lie"}


def test_an_event_shorter_than_the_window_lies_in_its_middle_and_stretches_of_a_log_are_held_out(random):
    labels = np.tile(np.repeat(["none", "tap", "none", "turn"], [90, 10, 70, 30]), 20)
    rows = (f"{random.normal():.4f},{label}" for label in labels)
    Path("log.csv").write_text("\n".join(["x,label", *rows]))
    data = mlptool.read("log.csv", window=64)
    assert set((data.provenance.rows[data.y == "tap"] - 2 + 32) % 200) == {95}
    stretches = prepared("log.csv", window=64).scoring.whole_recordings()
    assert len(stretches) <= 3 and all({"tap", "turn"} <= {span.label for span in each.spans} for each in stretches)
    assert mlptool.read("log.csv", window=64, background=["none"]).sample_format.background == ("none",)
    with pytest.raises(MlptoolError, match="--background"):
        mlptool.read("log.csv", window=64, background="quiet")


def test_a_log_without_a_window_gets_one_suggested(random):
    for label in "ab":
        columns = np.c_[np.arange(500) * 10, moving(random, 500)]
        np.savetxt(f"{label}.csv", columns, "%.3f", ",", header="millis,x,y,z", comments="")
    assert any("--window 128" in note for note in mlptool.read(".").notes)


def many_words(random, pause):
    for label in "up", "down":
        for take in range(2):
            sound = np.concatenate(
                [part for _ in range(6) for part in (np.zeros(round(pause * RATE)), word(label, random))]
            )
            write_wav(Path(f"data/{label}/{take}.wav"), sound + random.normal(0, 0.001, len(sound)))


@pytest.mark.parametrize("pause", [0.7, 2])
def test_many_words_in_a_file_are_cut_apart_and_the_pauses_are_background(random, pause):
    many_words(random, pause)
    data = mlptool.read("data")
    assert (np.sum(data.y == "up"), np.sum(data.y == "down")) == (12, 12)
    loudest = np.abs(data.x).max(axis=1)
    assert 3 * loudest[data.y == "background"].max() < loudest[data.y != "background"].min()
    assert data.sample_format.window == pytest.approx(1.5 * RATE, rel=0.03)


def test_a_long_file_of_one_word_is_one_sample(random):
    data = write_words(Path("data"), count=5)
    write_wav(data / "noise" / "0.wav", random.normal(0, 0.01, 10 * RATE))
    sound, spoken = random.normal(0, 0.001, 6 * RATE), word("up", random)
    sound[3 * RATE :][: len(spoken)] += spoken
    write_wav(data / "up" / "long.wav", sound)
    words = mlptool.read(data, plain=True)
    assert np.sum(words.y == "up") == 6
    assert np.abs(words.x[words.y == "up"]).max(axis=1).min() > 1000
    assert len(sound_samples(data / "up" / "long.wav", Schema.of_dataset(words)).x) > 30  # recall hears all of it


def test_a_background_shorter_than_the_window_is_refused(random):
    write_wav(write_words(Path("data"), count=3) / "noise" / "0.wav", random.normal(0, 0.01, RATE))
    with pytest.raises(MlptoolError, match=r"\b1\.5\b"):
        mlptool.read("data")


@pytest.mark.parametrize("seconds", [1200, 4])
def test_the_held_out_file_keeps_whole_recordings(random, monkeypatch, seconds):
    monkeypatch.setattr(held_out, "_KEPT_SECONDS", seconds)
    for take in range(2):
        write_wav(write_words(Path("data"), count=5) / "noise" / f"{take}.wav", random.normal(0, 0.01, 10 * RATE))
    data = prepared("data")
    model = mlptool.train(data.learning.x[:, :4], data.learning.y, epochs=1)
    held_out.save_held_out(Path("model.npz"), model, data.scoring)
    kept, whole = held_out.load_held_out_recordings(Path("model.npz"), model), data.scoring.whole_recordings()
    assert sum(len(each.readings) for each in kept) == min(seconds * RATE, sum(len(each.readings) for each in whole))
    for each in kept:
        (own,) = (other for other in whole if other.path == each.path)
        assert np.array_equal(each.readings, own.readings[: len(each.readings)])
        assert each.spans == ((0, len(each.readings), each.path.parent.name),)


def test_one_more_file_moves_at_most_one_other_across_the_split(random):
    def held():
        return {place.file for data in [prepared("data").scoring] for place in map(data.place, range(len(data.y)))}

    write_words(Path("data"), count=20)
    for name in "!first", "middle", "zlast":
        before = held()
        write_wav(Path(f"data/down/{name}.wav"), word("down", random))
        assert len(before - held()) <= 1


@pytest.mark.parametrize(("labels", "new"), [(["a", "b"], "c"), (["1", "2"], "3"), (["1", "2"], "other")])
def test_resuming_can_add_a_class(random, labels, new):
    for level, folder in enumerate([*(f"data/{label}" for label in labels), new]):
        for take in range(2):
            save(f"{folder}/00{take}.csv", rest(random, 50, (level, 0, 0)))
    mlptool.train_file("data", epochs=1)
    for options in {"add": new}, {}:
        result = mlptool.train_file(resume="model.npz", epochs=100, **options)
        assert list(map(str, result.labels)) == [*labels, new] and result.accuracy > 0.9
    assert str(result.trained.predict([2, 0, 0])) == new


def test_silent_clipped_and_twice_labelled_files_are_named(random):
    data = write_words(Path("data"), count=8)
    assert not prepared(data).damaged
    write_wav(data / "up" / "quiet.wav", random.normal(0, 0.0001, 4000))
    write_wav(data / "up" / "loud.wav", np.clip(40 * word("up", random), -1, 1))
    shutil.copy(own := next((data / "down").iterdir()), data / "up" / "copy.wav")
    assert {(each.file.name, each.reason) for each in prepared(data).damaged} == {
        ("quiet.wav", "silent"),
        ("loud.wav", "clipped"),
        ("copy.wav", "two labels"),
        (own.name, "two labels"),
    }


def test_a_gesture_along_one_axis_of_a_noisy_sensor_is_cut_out(random):
    for label, axis in ("left", 0), ("up", 1):
        for take in range(2):
            readings = random.normal((0, 0, 1), 0.05, (1000, 3))
            for start in range(80, 1000, 200):
                readings[start : start + 32, axis] += np.sin(np.linspace(0, 2 * np.pi, 32))
            save(f"data/{label}/{take}.csv", readings)
    y = mlptool.read("data", window=64).y
    assert (np.sum(y == "left"), np.sum(y == "up")) == (10, 10)


def test_an_added_gesture_is_cut_out_like_the_others(random):
    for take in range(2):
        for folder in "data/flick", "data/swing", "more/punch":
            save(f"{folder}/{take}.csv", repeated(random))
    assert np.sum(prepared("data", window=64, add=(Path("more"),)).learning.y == "punch") == 10


@pytest.mark.parametrize("plain", [False, True])
def test_a_model_of_clips_has_later_files_of_many_words_cut_apart(random, plain):
    many_words(random, 0.7)
    for take in range(4):
        write_wav(Path(f"clips/background/{take}.wav"), random.normal(0, 0.01, 3 * RATE))
        for label in "up", "down":
            write_wav(Path(f"clips/{label}/{take}.wav"), np.pad(word(label, random), 1000))
    y = read_like(Path("data"), mlptool.read("clips", plain=plain)).y
    assert ("background" not in y) if plain else (np.sum(y == "up"), np.sum(y == "down")) == (12, 12)
