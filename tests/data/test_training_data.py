import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from mlptool_trainer.data.held_out import HELD_OUT_FILE, held_out_path, load_held_out
from mlptool_trainer.data.options import ReadOptions
from mlptool_trainer.data.training_data import NOTHING_HELD_OUT, prepare_training
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.learning.training import chosen_options, train, train_on
from mlptool_trainer.model.float_model import load

MODEL = Path("model.npz")
RNG = np.random.default_rng(0)
ROWS = np.c_[RNG.normal(size=(1000, 3)), RNG.integers(0, 2, 1000)]
LOG = np.c_[np.cumsum(RNG.normal(size=(3000, 3)), axis=0), np.arange(3000) // 100 % 2]


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def table(name, rows, header="a,b,c,label", digits="%.17g"):
    np.savetxt(name, rows, digits, ",", header=header, comments="")
    return Path(name)


def run(path=None, resume=False, share=0.2, test=None, **options):
    """Trains for one epoch, and saves what `train` does."""
    earlier = load(MODEL) if resume else None
    prepared = prepare_training(path, ReadOptions(**options), test, share, (MODEL, earlier) if resume else None)
    model = train_on(prepared.learning, chosen_options({"epochs": 1}, None, earlier), earlier)
    model.save(MODEL)
    prepared.save_beside(MODEL, model)
    return prepared


def marks(dataset):
    """The first channel tells every row from every other."""
    return set(dataset.readings[..., 0].ravel().tolist()) if dataset else set()


def test_a_test_part_cuts_nothing_and_is_scored_without_the_copies():
    prepared = run(table("d.csv", ROWS[:100]), test=table("t.csv", ROWS[90:130]))
    assert (len(prepared.learning.x), len(prepared.scoring.x)) == (100, 30)
    assert run(Path("d.csv"), test=Path("d.csv")).scoring is None
    assert load_held_out(MODEL, load(MODEL)).notes == (NOTHING_HELD_OUT,)

    prepared = run(table("d.csv", LOG[50:150]), test=table("t.csv", LOG[200:400]), window=10, step=2)
    assert len(prepared.learning.x) == 2 * 21
    assert len(prepared.scoring.x) == 2 * 46 and not prepared.from_learned_recordings


@pytest.mark.parametrize(("rows", "options"), [(ROWS, {}), (LOG, {}), (LOG, {"window": 12})], ids=range(3))
def test_no_chain_of_resumes_scores_what_was_learned(rows, options):
    third = len(rows) // 3
    first = run(table("d.csv", rows[:third]), **options)
    again = run(resume=True)
    assert np.array_equal(again.scoring.x, first.scoring.x) and np.array_equal(again.learning.x, first.learning.x)
    learned = marks(first.learning)
    versions = rows[: third + 1], rows[: 2 * third], np.roll(rows[: 2 * third], 300, axis=0), rows[5:], rows
    for number, version in enumerate(versions):
        prepared = run(table("d.csv", version), resume=True)
        learned |= marks(prepared.learning)
        assert marks(prepared.scoring) and not marks(prepared.scoring) & learned
        if number == 1:
            assert 0.15 < len(prepared.scoring.x) / prepared.samples < 0.3
        if rows is LOG and not options:
            held, seen = (np.isin(rows[:, 0], list(part)) for part in (marks(prepared.scoring), learned))
            assert not np.any(held[1:] & seen[:-1]) and not np.any(held[:-1] & seen[1:])


def test_samples_that_were_learned_once_are_never_held_out():
    run(table("d.csv", ROWS[:200]))
    run(resume=True, share=0)
    assert run(resume=True).scoring is None
    assert run(table("d.csv", ROWS[:200], digits="%.3f"), resume=True).scoring is None
    assert len(run(table("other.csv", ROWS[200:400]), resume=True).scoring.x) == 40


@pytest.mark.parametrize("resume", [False, True])
def test_added_samples_are_always_learned(resume):
    held = run(table("d.csv", ROWS[:200])).scoring
    more = np.r_[ROWS[200:300], np.c_[held.x, held.y][:5]]
    for prepared in run(Path("d.csv"), resume, add=(table("more.csv", more),)), run(resume=True):
        assert prepared.samples == 305
        assert np.allclose(prepared.learning.x[-105:], more[:, :3])
        assert marks(prepared.scoring) == marks(held) - marks(prepared.learning)
        assert len(prepared.scoring.x) == 35


def test_a_model_with_no_record_asks_for_its_data_and_gets_a_score_only_from_a_test_part():
    train(ROWS[:200, :3], ROWS[:200, 3].astype(int), epochs=1).save(MODEL)
    with pytest.raises(MlptoolError, match="DATA"):
        run(resume=True)
    assert run(table("d.csv", ROWS[:200]), resume=True).scoring is None
    assert run(table("d.csv", ROWS[:400]), resume=True).scoring is None
    assert len(run(resume=True, test=table("t.csv", ROWS[390:450])).scoring.x) == 50


def test_resuming_finds_the_data_and_its_options_after_the_folder_has_moved(monkeypatch):
    Path("old").mkdir()
    monkeypatch.chdir("old")
    first = run(
        table("d.csv", ROWS[:200, ::-1], "kind,c,b,a"),
        test=table("t.csv", ROWS[200:250], "a,b,c,kind"),
        label=("kind",),
        ignore=("b",),
    )
    monkeypatch.chdir("..")
    monkeypatch.chdir(shutil.move("old", "new"))
    for again in run(resume=True), run(Path("d.csv"), resume=True, label=("first",)):
        assert np.array_equal(again.learning.x, first.learning.x) and np.array_equal(again.scoring.x, first.scoring.x)
    assert b"d.csv" not in MODEL.read_bytes()
    with pytest.raises(MlptoolError, match=r"d\.csv"):
        run(resume=True, ignore=("c",))
    Path("d.csv").unlink()
    with pytest.raises(MlptoolError, match=r"d\.csv"):
        run(resume=True)


def test_a_model_of_resized_pictures_goes_on_with_the_same_held_out_ones():
    prepared = prepare_training(None, ReadOptions(), None, 0.2, None).at_shape((6, 6))
    model = train_on(prepared.learning, chosen_options({"epochs": 1}, None, None))
    model.save(MODEL)
    prepared.save_beside(MODEL, model)
    assert np.array_equal(run(resume=True).scoring.x, prepared.scoring.x)


def test_a_held_out_file_of_version_1_opens_and_nothing_else_is_replaced():
    first, path = run(table("d.csv", ROWS[:200])), held_out_path(MODEL)
    with HELD_OUT_FILE.read(path) as (header, arrays):
        old = {"model": header["model"], "notes": []}, {"x": arrays["x"], "y": arrays["y"]}
    replace(HELD_OUT_FILE, version=1).write(path, *old)
    assert np.array_equal(load_held_out(MODEL, load(MODEL)).x, first.scoring.x)
    assert run(Path("d.csv"), resume=True).scoring is None

    np.savez(path, mine=[1])
    with pytest.raises(MlptoolError, match=r"held-out\.npz"):
        first.save_beside(MODEL, load(MODEL))


def test_only_a_column_that_a_board_would_round_noticeably_is_rounded():
    hertz = 10_000_000 + np.random.default_rng(0).uniform(0, 4, 200)
    prepared = run(table("d.csv", np.c_[hertz, ROWS[:200, 1:]], "hertz,b,c,label"))
    x = np.concatenate([prepared.learning.x, prepared.scoring.x])
    assert np.array_equal(x[:, 0], np.rint(x[:, 0]))
    assert np.allclose(np.sort(x[:, 1]), np.sort(ROWS[:200, 1]), rtol=1e-10, atol=0)
    assert any("10000000" in note and "hertz" in note for note in prepared.notes)
    assert np.isin(run(table("d.csv", ROWS[:200])).learning.x, ROWS).all()
