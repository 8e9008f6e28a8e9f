import numpy as np
import pytest

from mlptool_trainer.data.options import ReadOptions
from mlptool_trainer.data.reading import read_training_data
from mlptool_trainer.data.split import split
from mlptool_trainer.errors import MlptoolError
from support.reading import read_like

CLASSES = ("flex", "punch")


def rows(label, take, length=12):
    """Every row of a recording carries the recording's own mark in its first column."""
    return [f"{100 * CLASSES.index(label) + take + 0.5},{row * 7 % 5}" for row in range(length)]


def file_per_class(folder, takes=4, length=12):
    for label in CLASSES:
        recordings = ("\n".join(rows(label, take, length)) for take in range(takes))
        (folder / f"{label}.csv").write_text("ax,ay\n" + "\n\n".join(recordings) + "\n")
    (folder / ".DS_Store").write_bytes(b"\0")
    return folder


def folder_per_class(folder):
    for label in CLASSES:
        (folder / label).mkdir()
        for take in range(4):
            (folder / label / f"{take}.CSV").write_text("\n".join(["ax,ay", *rows(label, take)]))
    return folder


def one_file(folder):
    lines = [f"{take},{label},{row}" for label in CLASSES for take in range(4) for row in rows(label, take)]
    (folder / "all.csv").write_text("\n".join(["recording,label,ax,ay", *lines]))
    return folder / "all.csv"


def one_file_with_blank_lines(folder):
    blocks = ("\n".join(f"{row},{label}" for row in rows(label, take)) for label in CLASSES for take in range(4))
    (folder / "all.csv").write_text("ax,ay,label\n" + "\n\n".join(blocks))
    return folder / "all.csv"


LAYOUTS = [file_per_class, folder_per_class, one_file, one_file_with_blank_lines]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_recordings_stay_whole_without_a_window_too(tmp_path, layout):
    rest, held = split(read_training_data(layout(tmp_path))[0], 0.25, seed=0)
    assert len(held.x) == 24
    assert not set(rest.x[:, 0]) & set(held.x[:, 0])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_windows_stay_inside_recordings_and_recordings_stay_whole(tmp_path, layout):
    path = layout(tmp_path)
    dataset, _ = read_training_data(path, ReadOptions(window=8))
    assert dataset.x.shape == (8 * 3, 16)
    assert dataset.x[0].tolist() == [value for row in range(8) for value in (0.5, row * 7 % 5)]
    assert not np.ptp(dataset.x[:, ::2], axis=1).any()
    assert dataset.y.tolist() == ["flex"] * 12 + ["punch"] * 12
    rest, held = split(dataset, 0.25, seed=0)
    assert set(held.y) == set(CLASSES)
    assert not set(rest.x[:, 0]) & set(held.x[:, 0])
    assert np.array_equal(read_like(path, dataset).x, dataset.x)


def test_a_lone_recording_is_cut_into_stretches_that_share_no_row(tmp_path):
    for offset, label in enumerate(CLASSES):
        (tmp_path / f"{label}.csv").write_text("".join(f"{(row * 37 % 200) + offset / 2},1\n" for row in range(200)))
    dataset, _ = read_training_data(tmp_path, ReadOptions(window=10))
    rest, held = split(dataset, 0.2, seed=0)
    assert set(held.y) == set(CLASSES)
    assert not set(rest.x[:, ::2].ravel()) & set(held.x[:, ::2].ravel())


def test_a_window_longer_than_the_recordings_is_refused(tmp_path):
    with pytest.raises(MlptoolError, match=r"\b12\b.*\b13\b"):
        read_training_data(file_per_class(tmp_path), ReadOptions(window=13))


def test_columns_of_the_class_files_are_matched_by_name(tmp_path):
    (tmp_path / "a.csv").write_text("p,q\n1.5,2.5\n")
    (tmp_path / "b.csv").write_text("q,p\n4.5,3.5\n")
    assert read_training_data(tmp_path)[0].x.tolist() == [[1.5, 2.5], [3.5, 4.5]]


def test_a_repeated_file_counts_once_however_it_was_saved(tmp_path):
    once, _ = read_training_data(file_per_class(tmp_path))
    (tmp_path / "flex.txt").write_text((tmp_path / "flex.csv").read_text().replace(",", "\t"))
    (tmp_path / "punch - Copy.csv").write_text((tmp_path / "punch.csv").read_text())
    again, _ = read_training_data(tmp_path)
    assert np.array_equal(again.y, once.y)
    assert np.array_equal(again.x, once.x)
    assert any("flex.txt" in note for note in again.notes)


@pytest.mark.parametrize("first", ["p\n1.5\n", "p,q\n1.5,off\n"])
def test_a_channel_that_the_first_table_lacks_is_not_lost_unasked(tmp_path, first):
    (tmp_path / "a.csv").write_text(first)
    (tmp_path / "b.csv").write_text("p,q\n3.5,4.5\n")
    with pytest.raises(MlptoolError, match=r"a\.csv.*--ignore q"):
        read_training_data(tmp_path)
    assert read_training_data(tmp_path, ReadOptions(ignore=("q",)))[0].x.tolist() == [[1.5], [3.5]]


def test_a_regression_on_windows_predicts_the_target_of_each_last_row(tmp_path):
    rows = np.random.default_rng(0).normal(size=(40, 2))
    np.savetxt(tmp_path / "log.csv", rows, delimiter=",", header="x,target", comments="")
    dataset, _ = read_training_data(tmp_path / "log.csv", ReadOptions(window=10, step=10))
    assert np.array_equal(dataset.y, rows[9::10, 1:])
