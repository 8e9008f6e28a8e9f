"""From WAV files to a board's answers."""

import json

import numpy as np
import pytest
from click.testing import CliRunner

import mlptool
from mlptool.cli.main import main
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.features.stages.average import AverageStage
from mlptool_trainer.features.stages.slices import SlicesStage
from mlptool_trainer.learning.front_ends import sound
from support.sounds import RATE, SWEEPS, placed, word, write_wav, write_words


def run(*words):
    result = CliRunner().invoke(main, [*map(str, words), "--json"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def pooling_of(model):
    return type(model.front_end.stage.branches[0].pooling)


@pytest.fixture(scope="module", autouse=True)
def fewer_copies():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sound, "COPIES", (4, 30))
        yield


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A folder with words/, its model and its export."""
    folder = tmp_path_factory.mktemp("sound")
    write_words(folder / "words", count=10)
    write_words(folder / "words", count=2, seed=1, rate=44100, seconds=1)
    result = run("train", folder / "words", "-o", folder / "model.npz")
    assert (result["accuracy"], result["inputs"], result["samples"]) == (1, RATE, 36)
    run("export", folder / "model.npz", "-o", folder / "build")
    return folder


@pytest.mark.parametrize(("noise", "level"), [(0, 30000), (0.3, 30000), (0.05, 1000)])
def test_words_are_known_anywhere_in_noise_and_at_any_level(noise, level, trained):
    model, random = mlptool.load(trained / "model.npz"), np.random.default_rng(5)
    names = [*SWEEPS] * 20
    x = np.rint([level * placed(word(name, random), RATE, random, noise) for name in names])
    fixed = mlptool.quantize(model)
    assert model.time_delay
    assert np.mean(model.labels[fixed.run(fixed.encode(x)).argmax(axis=1)] == names) >= 0.95


def test_a_board_agrees_and_has_time_to_listen(trained, tmp_path):
    build = trained / "build"
    assert "#define MODEL_SAMPLE_RATE 8000" in (build / "model.h").read_text()
    run("flash", "--build", build, "--board", "virtual-m0")
    result = run("test", write_words(tmp_path, count=1, seed=2, rate=16000), "--build", build)
    assert (result["mismatches"], result["accuracy"]) == (0, 1)
    cost = mlptool.bench(build, "virtual-m0", data=tmp_path)
    assert cost.busy_share < 0.15
    assert cost.stream.ram_bytes < 6000


def test_recall_gives_a_clip_one_answer_and_a_long_file_one_for_each_step(trained, tmp_path):
    random, model = np.random.default_rng(3), trained / "model.npz"
    clip = write_wav(tmp_path / "clip.wav", word("down", random, 22050), 22050)
    assert [answer["label"] for answer in run("recall", clip, "--model", model)["results"]] == ["down"]
    gap = np.zeros(2 * RATE)
    long = write_wav(tmp_path / "long.wav", np.concatenate([word("up", random), gap, word("flat", random), gap]))
    answers = {answer["seconds"]: answer["label"] for answer in run("recall", long, "--model", model)["results"]}
    assert (answers[0], answers[2.048]) == ("up", "flat")
    assert "   2.05" in CliRunner().invoke(main, ["recall", str(long), "--model", str(model), "--windows"]).stdout
    assert [event["label"] for event in mlptool.recall(long, model=model).events] == ["up", "flat"]


def test_resuming_with_more_files_keeps_the_rate_the_window_and_the_held_out_files(trained, tmp_path):
    more = write_words(tmp_path / "more", count=1, seed=4, rate=48000, seconds=1.5)
    result = run("train", "--resume", trained / "model.npz", "--add", more, "--epochs", 5, "-o", tmp_path / "m.npz")
    assert (result["samples"], result["inputs"], result["accuracy"]) == (39, RATE, 1)
    with np.load(trained / "model.held-out.npz") as before, np.load(tmp_path / "m.held-out.npz") as after:
        assert np.array_equal(before["x"], after["x"])


@pytest.mark.parametrize("burst", [False, True])
def test_the_level_counts_where_nothing_else_tells_the_classes_apart(burst):
    random, y = np.random.default_rng(0), np.arange(80) % 2
    lengths = random.integers(400, 1000, (80, 1)) if burst else 2048
    x = random.normal(0, 1, (80, 2048)) * np.where(y, 2000, 500)[:, None] * (np.arange(2048) < lengths)
    model = mlptool.train(x[:50], y[:50], sample_rate=RATE, epochs=30)
    assert pooling_of(model) is (SlicesStage if burst else AverageStage)
    assert (model.predict(x[50:]) == y[50:]).all()


def test_noise_teaches_nothing_and_the_model_knows_it():
    random = np.random.default_rng(0)
    x, y = random.normal(0, 1000, (240, 1024)), random.integers(3, size=240)
    model = mlptool.train(x[:120], y[:120], features="mel")
    assert model.sample_format.rate is None
    assert model.probabilities(model.outputs(x[120:])).max(axis=1).mean() < 0.5


def test_mel_on_a_table_of_several_channels_beside_other_features(tmp_path):
    random = np.random.default_rng(0)
    for name, pitch in ("low", 0.3), ("high", 1.9):
        rows = np.sin(pitch * np.arange(4000))[:, None] + random.normal(0, 0.2, (4000, 2))
        np.savetxt(tmp_path / f"{name}.csv", rows, "%.3f", ",", header="a,b", comments="")
    options = "--window", 128, "--sample-rate", 2000, "--features", "mel,statistics", "--epochs", 5
    assert run("train", tmp_path, *options, "-o", tmp_path / "m.npz")["accuracy"] == 1
    assert mlptool.load(tmp_path / "m.npz").sample_format.rate == 2000


@pytest.mark.parametrize(
    ("length", "options", "message"),
    [
        (200, {"frame": 256}, "longer than the window"),
        (40_000, {"frame": 16}, "give a longer --frame"),
        (200, {"sample_rate": 0}, "sample_rate must be"),
    ],
)
def test_refusals(length, options, message):
    with pytest.raises(MlptoolError, match=message):
        mlptool.train(np.ones((4, length)), [0, 1, 0, 1], features="mel", **options)
