import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_breast_cancer, load_diabetes, load_iris, load_wine
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from mlptool_trainer.data.dataset import Dataset, changes
from mlptool_trainer.data.independence.copies import digests, fingerprints
from mlptool_trainer.data.split import divide, folds, split
from mlptool_trainer.model.sample_format import SampleFormat


def drifting(seed, rows=1200):
    rng = np.random.default_rng(seed)
    return np.cumsum(rng.normal(0, 0.05, (rows, 4)), axis=0) + rng.normal(0, 0.05, (rows, 4))


def memorised(rest, held):
    """The score of a model that only remembers."""
    model = (KNeighborsRegressor if rest.regression else KNeighborsClassifier)(1)
    return model.fit(rest.x, rest.y).score(held.x, held.y)


def stretches(mask):
    return np.count_nonzero(changes(mask) & mask)


def windows(rows, window, step):
    return np.array([rows[start : start + window].ravel() for start in range(0, len(rows) - window + 1, step)])


@given(
    samples=st.lists(st.tuples(st.integers(0, 3), st.integers(0, 9), st.integers(0, 200)), min_size=1, max_size=80),
    grouped=st.booleans(),
    window=st.integers(1, 2),
    share=st.floats(0, 0.95),
)
def test_every_class_is_learned_and_no_copy_is_scored(samples, grouped, window, share):
    y, groups, x = np.array(samples).T
    dataset = Dataset(np.c_[x, x], y, recordings=groups if grouped else None, sample_format=SampleFormat(window=window))
    division, pairs = divide(dataset, share, seed=1), folds(dataset, 3, seed=1)
    for learned, held in (division.learned, division.held), *pairs:
        assert set(y[learned]) == set(y)
        assert not set(x[learned]) & set(x[held])
    checked = [row for _, held in pairs for row in held]
    assert len(checked) == len(set(checked))


def test_a_split_is_stratified_and_spares_tiny_sets():
    x, y = np.random.default_rng(0).normal(size=(100, 2)), np.repeat([0, 1], [90, 10])
    assert np.bincount(split(Dataset(x, y), 0.2, seed=0)[1].y).tolist() == [18, 2]
    assert [np.bincount(y[held]).tolist() for _, held in folds(Dataset(x, y), 5, seed=0)] == [[18, 2]] * 5
    assert split(Dataset(np.eye(10), np.arange(10)), 0.2, seed=0)[1] is None


def test_repeated_rows_stay_on_one_side_and_none_is_lost():
    rng = np.random.default_rng(0)
    rows = rng.permutation(np.repeat(np.arange(60), 4))
    rest, held = split(Dataset(rng.normal(size=(60, 8))[rows], rows % 2), 0.2, seed=0)
    assert (len(rest.x), len(held.x)) == (192, 48)
    assert not set(rest.x[:, 0]) & set(held.x[:, 0])


@pytest.mark.parametrize("repeats", [1, 30])
def test_a_truth_table_is_learned_whole(repeats):
    x = np.array(list(itertools.product((0, 1), repeat=4)) * repeats)
    dataset = Dataset(x, x.sum(axis=1) % 2)
    assert split(dataset, 0.2, seed=0) == (dataset, None)


@pytest.mark.parametrize("runs", [2, 3, 4, 6, 12, 120])
def test_labels_that_have_nothing_to_do_with_drifting_sensors_score_chance_or_nothing(runs):
    y = np.arange(1200) * runs // 1200 % 2
    parts = [split(Dataset(drifting(seed), y), 0.2, seed=0) for seed in range(30)]
    scores = [memorised(rest, held) for rest, held in parts if held]
    assert len(scores) == (0 if runs < 4 else 30)
    assert not scores or np.mean(scores) < 0.58


def test_a_weak_drift_is_not_scored_as_two_classes_but_a_step_in_it_is():
    y = np.arange(1200) // 600
    tables = [drifting(seed) + np.random.default_rng(seed + 99).normal(size=(1200, 4)) for seed in range(20)]
    assert sum(divide(Dataset(x, y), 0.2, seed=0).held.any() for x in tables) <= 3
    assert all(divide(Dataset(x + 4 * y[:, None], y), 0.2, seed=0).held.any() for x in tables)


def test_a_log_with_a_column_that_only_rises_is_no_sorted_table():
    y = np.arange(1200) // 100 % 2
    parts = [split(Dataset(np.c_[drifting(seed), np.arange(1200) / 500], y), 0.2, seed=0) for seed in range(10)]
    assert np.mean([memorised(rest, held) for rest, held in parts]) < 0.58


def test_a_target_that_drifts_on_its_own_cannot_be_predicted():
    parts = [split(Dataset(drifting(seed), drifting(seed + 99)[:, :1], True), 0.2, seed=0) for seed in range(20)]
    assert np.percentile([memorised(rest, held) for rest, held in parts], 80) < 0
    assert {len(held.x) for _, held in parts} == {240}


def test_no_learned_row_of_a_log_is_next_to_a_held_one():
    x = drifting(0)
    for dataset in Dataset(x, x[:, :1] + x[:, 1:2], True), Dataset(x, np.random.default_rng(0).integers(0, 2, 1200)):
        division = divide(dataset, 0.2, seed=0)
        assert 0.15 < division.held.mean() < 0.25 and stretches(division.held) <= 6
        for learned, held in (np.flatnonzero(division.learned), np.flatnonzero(division.held)), *folds(dataset, 4, 0):
            assert np.abs(learned[:, None] - held).min() > 3


@pytest.mark.parametrize("share", [0.01, 0.2, 0.5])
def test_a_steady_recording_of_each_class_is_scored_on_a_stretch(share):
    noise = np.convolve(np.random.default_rng(0).normal(size=2003), np.ones(4), "valid")[:, None]
    y = np.repeat([0, 1], 1000)
    division = divide(Dataset(noise + 3 * y[:, None], y, recordings=y), share, seed=0)
    assert np.bincount(y[division.held]).tolist() == [1000 * share] * 2
    assert stretches(division.held) <= 2


def test_a_coarse_sensor_whose_readings_repeat_is_still_scored():
    noise = np.convolve(np.random.default_rng(0).normal(size=602), np.ones(3), "valid").reshape(2, 300).T
    y = np.repeat([0, 1, 2], 100)
    rest, held = split(Dataset(np.rint(noise + 9 * y[:, None]), y, recordings=y), 0.2, seed=0)
    assert np.bincount(held.y).min() >= 8 and len(rest.y) > 180
    assert not set(map(tuple, rest.x)) & set(map(tuple, held.x))


@pytest.mark.parametrize("load", [load_iris, load_wine, load_breast_cancer, load_diabetes])
def test_a_table_that_is_merely_sorted_is_split_at_random(load):
    x, y = load(return_X_y=True)
    regression = load is load_diabetes
    for order in *map(np.argsort, (y, *x.T)), *(np.lexsort((column, y)) for column in x.T):
        division = divide(Dataset(x[order], y[order, None] if regression else y[order], regression), 0.2, seed=0)
        assert np.all(division.learned ^ division.held)
        assert stretches(division.held) > 0.12 * len(x)


def test_a_sweep_or_a_grid_is_no_log():
    a, b = np.indices((20, 20)).reshape(2, -1) / 10
    sweep = np.linspace(0, 3, 400)
    readings = np.c_[np.exp(sweep), sweep**2] + np.random.default_rng(0).normal(0, 0.02, (400, 2))
    for x, y in (np.c_[a, b], np.sin(a * b)), (sweep[:, None], np.sin(9 * sweep)), (readings, sweep):
        assert stretches(divide(Dataset(x, y[:, None], True), 0.2, seed=0).held) > 40


@pytest.mark.parametrize("lengths", [(20, 1), (1, 20), (100, 5, 5), (40, 3, 9, 2, 30), (6,) * 10, (500, 480)], ids=str)
@pytest.mark.parametrize("window", [1, 2])
@pytest.mark.parametrize("seed", range(3))
def test_recordings_are_held_out_whole_however_uneven_they_are(lengths, window, seed):
    recordings = np.repeat(np.arange(2 * len(lengths)), lengths * 2)
    y = recordings // len(lengths)
    x = np.random.default_rng(seed).normal(size=(len(y), 6))
    dataset = Dataset(x, y, recordings=recordings, sample_format=SampleFormat(window=window, step=window))
    division = divide(dataset, 0.2, seed)
    assert not set(recordings[division.held]) & set(recordings[division.learned])
    assert all(0 < count / sum(lengths) < 0.5 for count in np.bincount(y[division.held], minlength=2))
    assert not division.from_learned_recordings


def test_only_a_class_with_one_recording_is_scored_on_stretches():
    recordings = np.repeat([0, 1, 2], 100)
    x, y = np.random.default_rng(0).normal(size=(300, 6)), recordings // 2
    dataset = Dataset(x, y, recordings=recordings, sample_format=SampleFormat(window=2, step=2))
    division = divide(dataset, 0.2, 0)
    assert (np.bincount(y[division.held]).tolist(), division.from_learned_recordings) == ([100, 20], 20)


def test_logs_with_every_label_in_each_are_held_out_whole():
    recordings, y = np.repeat([0, 1, 2], 120), np.arange(360) // 10 % 3
    division = divide(Dataset(drifting(0, 360), y, recordings=recordings), 0.2, 0)
    assert (division.held.sum(), len(set(recordings[division.held]))) == (120, 1)


def test_ready_made_windows_that_overlap_share_no_row_across_the_split():
    x = windows(np.random.default_rng(0).normal(size=(4000, 3)), 20, 10)
    rest, held = split(Dataset(x, np.arange(len(x)) // 200, sample_format=SampleFormat(window=20, step=5)), 0.2, 0)
    assert len(held.x) > 70
    assert not set(rest.x.ravel()) & set(held.x.ravel())


def test_digests_know_equal_numbers_and_tell_all_others_apart():
    x = np.array(list(itertools.product(range(-3, 4), repeat=6)))
    assert len(set(digests(x).tolist())) == len(x)
    assert np.array_equal(digests(x), digests(-np.asfortranarray(-x, np.float32)))
    assert digests(np.array([[1.5, 0, 255]])).tolist() == [0xF5D42689AA93529E], (
        "saved held-out files hold these digests"
    )


def test_a_window_is_known_again_wherever_it_was_cut():
    rows, form = np.random.default_rng(0).normal(size=(200, 2)), SampleFormat(window=20)
    cut, shifted, other = (
        fingerprints(Dataset(x, x[:, 0], sample_format=form))
        for x in (windows(rows, 20, 20), windows(rows, 20, 1), windows(rows[::-1], 20, 1))
    )
    assert np.isin(shifted, cut).any(axis=1).all()
    assert not np.isin(other, cut).any()
