import numpy as np
import pytest

from mlptool_trainer.data.options import ReadOptions
from mlptool_trainer.data.reading import read_training_data
from mlptool_trainer.errors import MlptoolError

ROWS = 120
A, B, C = np.random.default_rng(0).uniform(0, 100, (3, ROWS)).round(2)
COUNT = np.arange(ROWS)
IN_RUNS = np.repeat(["sit", "walk"], ROWS // 2)
NAMES = ["NO", "T", "t", "time", "date", "index", "sample", "frame", "trial", "series", "session", "motor_id", "millis"]


@pytest.fixture
def read(tmp_path):
    def read(columns, header=True, **options):
        rows = [list(columns)] * header + list(zip(*columns.values(), strict=True))
        (tmp_path / "d.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
        return read_training_data(tmp_path / "d.csv", ReadOptions(**options))[0]

    return read


@pytest.mark.parametrize("name", NAMES[:-1])
def test_a_measurement_is_used_whatever_its_name(read, name):
    assert np.array_equal(read({name: A, "b": B, "label": IN_RUNS}).x, np.c_[A, B])
    assert np.array_equal(read({"a": A, "b": B, name: C}).y.ravel(), C)


@pytest.mark.parametrize("name", [*NAMES, "grams", "id"])
@pytest.mark.parametrize("values", [COUNT, 20 * COUNT, COUNT / 4, np.sort(C), np.rint(C), COUNT // 20], ids=range(6))
def test_no_column_becomes_the_label_because_the_last_was_left_out(read, name, values):
    try:
        dataset = read({"a": A, "b": B, name: values})
    except MlptoolError as error:
        assert "--label" in str(error) or "--task" in str(error)
    else:
        assert np.array_equal(dataset.y.ravel(), values)


def test_a_sweep_keeps_its_target_and_a_sorted_table_its_columns(read):
    assert np.array_equal(read({"adc": 500 + 10 * COUNT + COUNT % 3, "grams": 20 * COUNT}).x.shape, (ROWS, 1))
    assert np.array_equal(read({"a": A, "b": B, "grams": 20 * COUNT}).y.ravel(), 20 * COUNT)
    assert np.array_equal(read({"size": np.sort(A), "b": B, "price": C}).x, np.c_[np.sort(A), B])
    assert np.array_equal(read({"rpm": 100 * (COUNT // 6), "a": A, "noise": C}).y.ravel(), C)
    assert read({"outer": COUNT // 12, "inner": COUNT % 12, "target": C}).x.shape == (ROWS, 2)


@pytest.mark.parametrize(
    ("name", "values"), [("adc", 16 * COUNT), ("tick", COUNT), ("T", 20 + COUNT / 2), ("time", np.sort(C))]
)
def test_a_column_that_could_be_a_clock_or_a_sweep_is_asked_about(read, name, values):
    columns = {name: values, "a": A, "label": IN_RUNS}
    with pytest.raises(MlptoolError, match=f"--keep {name} .* --ignore {name}"):
        read(columns)
    assert np.array_equal(read(columns, keep=(name,)).x, np.c_[values, A])
    assert np.array_equal(read(columns, ignore=(name,)).x, A[:, None])
    if name != "time":
        with pytest.raises(MlptoolError, match="--keep 1"):
            read(columns, header=False)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("", COUNT * 37 % ROWS),
        ("id", 8000 + COUNT * 37 % 1009),
        ("No", COUNT + 1),
        ("index", COUNT),
        ("millis", np.cumsum(np.rint(C))),
        ("t", COUNT % 40 / 50),
        ("Time (s)", COUNT / 100),
    ],
)
def test_a_column_whose_name_and_values_agree_is_left_out(read, name, values):
    assert np.array_equal(read({name: values, "a": A, "b": B, "label": IN_RUNS}).x, np.c_[A, B])
    assert np.array_equal(read({name: values, "a": A, "b": B, "c": C}).x, np.c_[A, B])
