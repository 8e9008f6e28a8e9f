import numpy as np
import pytest

import mlptool
from mlptool_trainer.data.held_out import load_held_out
from mlptool_trainer.data.options import ReadOptions
from mlptool_trainer.data.reading import read_samples, read_test_data
from mlptool_trainer.data.split import folds
from mlptool_trainer.data.training_data import prepare_training
from mlptool_trainer.errors import MlptoolError


def write(path, name="subject", people=range(10), seed=0, shuffled=False, spell=str, header=True):
    """Each person does each class for 24 rows. The whole part of column `a` gives the person away."""
    random = np.random.default_rng(seed)
    rows = [
        [spell(person), f"{person + random.random():.6f}", f"{number + random.normal():.4f}", label]
        for person in people
        for number, label in enumerate(["rest", "move"])
        for _ in range(24)
    ]
    rows = [[name, "a", "b", "label"]] * header + (random.permutation(rows).tolist() if shuffled else rows)
    path.write_text("\n".join(",".join(row[name is None :]) for row in rows))
    return path


def people_of(data):
    return set(data.x[:, 0].astype(int).tolist())


def prepared(path, **options):
    return prepare_training(path, ReadOptions(**options), None, 0.2, None)


@pytest.mark.parametrize(
    ("written", "options"),
    [
        ({}, {}),
        ({"name": "User ID", "shuffled": True}, {}),
        ({"name": "writer", "spell": "p{}".format}, {"window": 8}),
        ({"name": "machine"}, {"group": "machine", "window": 8}),
        ({"header": False}, {"group": "1"}),
    ],
)
def test_whole_people_are_held_out_and_are_no_feature(tmp_path, written, options):
    data = prepared(write(tmp_path / "t.csv", **written), **options)
    assert data.learning.readings.shape[2] == 2
    assert (len(people_of(data.learning)), len(people_of(data.scoring))) == (8, 2)
    assert not data.from_learned_recordings
    pairs = folds(data.learning, 4, 0)
    assert len(pairs) == 4
    for learned, checked in pairs:
        assert not people_of(data.learning.take(learned)) & people_of(data.learning.take(checked))


def test_a_recording_ends_where_the_person_changes(tmp_path):
    rows = [f"{person},1,{person}.{row + 10},{label}" for label in "ab" for person in range(4) for row in range(10)]
    (tmp_path / "t.csv").write_text("\n".join(["person,trial,a,label", *rows]))
    for options in {}, {"ignore": "trial"}:
        data = mlptool.read(tmp_path / "t.csv", window=4, step=1, **options)
        assert (np.ptp(data.x.astype(int), axis=1) == 0).all()
        assert len(np.unique(data.recordings)) == 8


def test_one_group_and_a_group_per_row_still_give_a_score(tmp_path):
    alone = prepared(write(tmp_path / "t.csv", people=[3]))
    assert len(alone.scoring.y) == 10
    numbers = iter(range(1000))
    each = prepared(write(tmp_path / "t.csv", shuffled=True, spell=lambda _: str(next(numbers))))
    assert (len(each.scoring.y), each.learning.x.shape[1]) == (96, 2)


def test_the_column_can_be_kept_or_be_the_label_and_a_measurement_stays(tmp_path):
    path = write(tmp_path / "t.csv")
    assert mlptool.read(path, keep="subject").x.shape[1] == 3
    assert len(set(mlptool.read(path, label="subject").y)) == 10
    assert mlptool.read(write(path, "user", spell="{}.5".format, shuffled=True)).x.shape[1] == 3
    with pytest.raises(MlptoolError, match="'label'"):
        mlptool.read(path, label="label", group="label")
    rows = np.random.default_rng(0).random((40, 2))
    path.write_text("a,b,person\n" + "\n".join(f"{a},{b},{'ann' if a > b else 'bo'}" for a, b in rows))
    assert set(mlptool.read(path).y) == {"ann", "bo"}
    path.write_text("person,a,b\n" + "\n".join(f"{'ann' if a > b else 'bo'},{a},{b}" for a, b in rows))
    with pytest.raises(MlptoolError, match="--label"):
        mlptool.read(path)


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("name", ["subject", None])
def test_later_files_may_have_or_lack_the_column(tmp_path, name, header):
    model = mlptool.train_file(write(tmp_path / "t.csv"), tmp_path / "m.npz", epochs=1).trained
    later = write(tmp_path / "later.csv", name, people=[20, 21], header=header)
    assert people_of(read_test_data(later, model)) == {20, 21}
    assert read_samples(later, model).shape == (96, 2)


def test_no_one_who_is_learned_from_any_file_is_scored(tmp_path):
    def scored(*data, **options):
        result = mlptool.train_file(*data, output=tmp_path / "m.npz", epochs=1, **options)
        return people_of(load_held_out(result.model, result.trained))

    first = scored(write(tmp_path / "t.csv"))
    assert scored(resume=tmp_path / "m.npz") == first
    more = write(tmp_path / "more.csv", people=[*(set(range(10)) - first), 10, 11], seed=1)
    assert scored(more, resume=tmp_path / "m.npz") in ({10}, {11})
    assert not scored(tmp_path / "t.csv", add=write(more, people=first, seed=2)) & first
