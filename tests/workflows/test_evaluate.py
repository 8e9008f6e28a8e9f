from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import mlptool
from mlptool.workflows.shared.pairing import difference
from mlptool.workflows.shared.scoring import Samples
from mlptool_trainer.data.dataset import Dataset, Provenance
from support.sounds import RATE, SWEEPS, word, write_wav, write_words
from support.training_data import digits, facts, refusal

QUICK = {"epochs": 30, "hidden": (8,)}


def write_blobs(name, count=300, seed=0, spread=0.5, relabel=()):
    """Three classes in turn. Sample k is in row k + 2."""
    classes = np.arange(count) % 3
    x = 3 * np.eye(3)[classes] + np.random.default_rng(seed).normal(0, spread, (count, 3))
    labels = [("abc"[own - 1] if k in relabel else "abc"[own]) for k, own in enumerate(classes)]
    rows = (f"{u:.4f},{v:.4f},{w:.4f},{label}\n" for (u, v, w), label in zip(x, labels, strict=True))
    Path(name).write_text("u,v,w,label\n" + "".join(rows))


def test_it_scores_the_integers_and_names_the_misread_rows():
    write_blobs("d.csv")
    write_blobs("new.csv", 60, seed=1, relabel=(4, 30))
    mlptool.train_file("d.csv", **QUICK)
    result = facts("evaluate", "new.csv")
    assert (result["samples"], result["accuracy"]) == (60, pytest.approx(58 / 60))
    assert result["accuracy"] == facts("export", "--data", "new.csv")["fixed_accuracy"]
    assert result["recall"] == {"a": 19 / 20, "b": 1, "c": 20 / 21}
    wrong = {(each["file"], each["row"], each["label"], each["answer"]) for each in result["wrong"]}
    assert wrong == {("new.csv", 6, "a", "b"), ("new.csv", 32, "c", "a")}
    assert mlptool.evaluate("new.csv", min_accuracy=0.96).failure is None
    assert mlptool.evaluate("new.csv", min_accuracy=0.97).failure
    assert facts("evaluate", "--min-accuracy", 0.9)["samples"] == 60
    refusal("evaluate", "--min-accuracy", 95)


def test_learned_samples_are_left_out_or_owned_up_to():
    write_blobs("d.csv", spread=1.5)
    trained = mlptool.train_file("d.csv", **QUICK)
    own = mlptool.evaluate("d.csv")
    assert (own.samples, own.on_training_samples) == (trained.held_out_samples, False)
    assert own.accuracy == mlptool.evaluate().accuracy == mlptool.report(data="d.csv").fixed_accuracy
    mlptool.train_file("d.csv", held_out=0, **QUICK)
    assert mlptool.evaluate("d.csv").on_training_samples and mlptool.export_file(data="d.csv").on_training_samples


def test_two_models_are_compared_on_what_neither_has_learned():
    write_blobs("d.csv")
    write_blobs("confused.csv", seed=1, relabel=range(0, 300, 3))
    Path("confused.csv").write_text(Path("confused.csv").read_text() + "9,9,9,a\n")
    mlptool.train_file("d.csv", "good.npz", held_out=0.5, **QUICK)
    mlptool.train_file("d.csv", "twin.npz", **QUICK)
    mlptool.train_file("confused.csv", "bad.npz", **QUICK)
    twins = facts("evaluate", "--model", "good.npz", "--model", "twin.npz")
    assert twins["samples"] == twins["others"][0]["samples"] <= 60 and twins["differences"][0]["better"] is None
    result = mlptool.evaluate("d.csv", ["bad.npz", "good.npz"])
    (found,) = result.differences
    assert (result.samples, found.better, found.lost) == (150, Path("good.npz"), [])
    assert {place.row for place in found.gained} == {each.row for each in result.wrong} - {
        each.row for each in result.others[0].wrong
    }
    mlptool.train_file("d.csv", "all.npz", held_out=0, **QUICK)
    refusal("evaluate", "--model", "good.npz", "--model", "all.npz")


@pytest.mark.parametrize(("gained", "lost", "is_real"), [(3, 0, False), (8, 0, True), (30, 20, False), (40, 15, True)])
def test_a_difference_is_real_where_a_sign_test_says_so(gained, lost, is_real):
    x, before, after = np.random.default_rng(0).normal(size=(500, 2)), np.zeros(500), np.zeros(500)
    before[:gained], after[gained : gained + lost] = 1, 1
    samples = Samples.named(Dataset(x, np.arange(500) % 2, provenance=Provenance.of_array(Path("d"), 500)), "d")
    found = difference((Path("old"), samples, before), (Path("new"), samples, after))
    assert (len(found.gained), len(found.lost), found.better) == (gained, lost, Path("new") if is_real else None)


def test_wrong_labels_in_a_table_are_named_and_noise_names_none():
    planted = (3, 50, 100, 151, 299)
    write_blobs("d.csv", relabel=planted)
    doubts = facts("train", "d.csv", "--epochs", 5)["doubtful"]
    assert {(each["row"], each["likely"]) for each in doubts} == {(k + 2, "abc"[k % 3]) for k in planted}
    for spread in 0.5, 100:
        write_blobs("d.csv", spread=spread)
        assert mlptool.train_file("d.csv", **QUICK).doubtful == []


def test_misfiled_pictures_are_named_and_shown_in_the_report():
    data, planted = digits()[0], set()
    for k, (pixels, label) in enumerate(zip(data.x[:1000], data.y, strict=False)):
        file = Path(f"pictures/{(label + 3) % 10 if k % 100 == 0 else label}/{k}.png")
        file.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray((15 * pixels).astype(np.uint8).reshape(8, 8)).save(file)
        planted |= {file} if k % 100 == 0 else set()
    named = {each.file for each in mlptool.train_file("pictures", epochs=5).doubtful}
    assert len(named & planted) >= 8 and len(named - planted) <= 2
    page = mlptool.report().report.read_text(encoding="utf-8")
    assert all(f'alt="{file}"' in page for file in named)


@pytest.mark.slow
def test_a_stream_is_scored_by_its_events_and_bad_recordings_are_named():
    random, (first, second, *_) = np.random.default_rng(5), SWEEPS
    write_words(Path("words"), count=20, seconds=1)
    for k in range(3):
        write_wav(Path(f"words/background/{k}.wav"), random.normal(0, 0.003, 10 * RATE))
    write_wav(Path(f"words/{first}/silent.wav"), np.zeros(RATE))
    write_wav(Path(f"words/{first}/misfiled.wav"), word(second, random))
    doubts = {each.file.name: each.reason for each in mlptool.train_file("words", epochs=8).doubtful}
    assert doubts == {"silent.wav": "silent", "misfiled.wav": "mislabelled"}

    stream = random.normal(0, 0.003, 20 * RATE)
    for at in 3, 15:  # the second of these has no label, and the label at 9 s has no word
        sound = word(first, random)
        stream[at * RATE : at * RATE + len(sound)] += sound
    write_wav(Path("day/stream.wav"), stream)
    spans = (0, 3, "background"), (3, 3.5, first), (3.5, 9, "background"), (9, 9.5, first), (9.5, 20, "background")
    Path("day/stream.txt").write_text("".join(f"{a}\t{b}\t{label}\n" for a, b, label in spans))
    events = facts("evaluate", "day")["events"]
    assert (events["events"], events["once"]) == (2, 1)
    assert [each["second"] for each in events["missed"]] == [9]
    assert [(each["label"], 15 < each["second"] < 17) for each in events["false"]] == [(first, True)]
    assert "Missed events" in mlptool.report(data="day").report.read_text(encoding="utf-8")
