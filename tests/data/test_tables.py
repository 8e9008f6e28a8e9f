import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlptool_trainer.data import limits
from mlptool_trainer.data.options import ReadOptions
from mlptool_trainer.data.reading import read_training_data
from mlptool_trainer.data.text import read_text
from mlptool_trainer.errors import MlptoolError
from support.reading import read_like

X = np.round(np.random.default_rng(0).normal(size=(30, 3)) * [1, 20, 2000], 2)
Y = ["grün", "rosé wine", "weiß"] * 10
HEADER = ["a", "Länge", "c", "kind"]
ROWS = [[*map(str, x), y] for x, y in zip(X.tolist(), Y, strict=True)]
NUMBERED = [[*row[:3], str(index % 3)] for index, row in enumerate(ROWS)]


def text_of(rows, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in rows)


def each_number(change):
    return [[*(change(float(cell)) for cell in row[:3]), row[3]] for row in ROWS]


def european(value):
    return f"{value:,.2f}".translate(str.maketrans(",.", ".,"))


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "data.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_training_data(path, ReadOptions(**options))[0]

    return read


CLEAN = text_of([HEADER, *ROWS])
SAME = {
    "no header": text_of(ROWS),
    "semicolons": text_of([HEADER, *ROWS], ";"),
    "tabs": text_of([HEADER, *ROWS], "\t"),
    "spaces": text_of([[*row[:3], f'"{row[3]}"'] for row in [HEADER, *ROWS]], "   "),
    "padded": text_of([HEADER, *ROWS], " , "),
    "quoted": text_of([[f'"{cell}"' for cell in row] for row in [HEADER, *ROWS]], ", "),
    "decimal commas": text_of([HEADER, *each_number(lambda v: str(v).replace(".", ","))], ";"),
    "quoted decimal commas": text_of([HEADER, *each_number(lambda v: f'"{v}"'.replace(".", ","))]),
    "thousands points": text_of([HEADER, *each_number(european)], ";"),
    "thousands commas": text_of([HEADER, *each_number(lambda v: f'"{v:,.2f}"')]),
    "typeset minus": CLEAN.replace("-", "\u2212"),
    "crlf": text_of([HEADER, *ROWS], end="\r\n"),
    "cr": text_of([HEADER, *ROWS], end="\r"),
    "doubled line ends": text_of([HEADER, *ROWS], end="\r\r\n"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows": CLEAN.encode("cp1252"),
    "title": "Harvest of 2024,,,\n\nsep=,\n" + CLEAN,
    "title without header": "Harvest of 2024\n" + text_of(ROWS),
    "units": text_of([HEADER, ["mm", "g", "°C", ""], *ROWS]),
    "blank rows": text_of([HEADER, [], *ROWS[:5], [" "], ["", "", "", ""], *ROWS[5:], []]),
    "trailing separator": text_of([HEADER, *ROWS], end=",\n"),
    "repeated header": text_of([HEADER, *ROWS[:9], HEADER, *ROWS[9:]]),
    "serial monitor": "".join(f"12:00:01.{i:03} -> {line}\n" for i, line in enumerate(CLEAN.splitlines())),
    "label first": text_of([[row[3], *row[:3]] for row in [HEADER, *ROWS]]),
    "pandas index": text_of([["", *HEADER], *([str(i), *row] for i, row in enumerate(ROWS))]),
    "unnamed row number": text_of([[str(i + 1), *row] for i, row in enumerate(ROWS)]),
    "unnamed millis": text_of([[str(5000 + 10 * i + i % 2), *row] for i, row in enumerate(ROWS)]),
    "id": text_of([["sensor_id", *HEADER], *([str(i * 37 % 101), *row] for i, row in enumerate(ROWS))]),
    "clock": text_of([[f"2024-03-01 10:00:{i:02}", *row] for i, row in enumerate(ROWS)]),
    "date in words": text_of([["day", *HEADER], *([f"Mar {i + 1} 2024 10:00", *row] for i, row in enumerate(ROWS))]),
    "empty column at the side": text_of([["", *row] for row in [HEADER, *ROWS]]),
    "fenced": f"```csv\n{CLEAN}```\n",
    "remarks": text_of([[*HEADER, "Remarks"], *([*row, "fine"] for row in ROWS)]),
}


@pytest.mark.parametrize("name", SAME)
def test_a_table_as_people_save_it_reads_as_the_clean_one(read, name):
    dataset = read(SAME[name])
    assert np.array_equal(dataset.x, X)
    assert dataset.y.tolist() == Y
    assert dataset.recordings is None


@pytest.mark.parametrize(("name", "named"), [("title", "Harvest"), ("id", "sensor_id"), ("remarks", "Remarks")])
def test_what_is_left_out_is_named(read, name, named):
    assert any(named in note for note in read(SAME[name]).notes)


def test_the_label_decides_the_task(read):
    assert read(CLEAN).sample_format.label_columns == ("kind",) and not read(CLEAN).regression
    regression = read(CLEAN, label=("länge",), ignore=("kind",))
    assert regression.regression and np.array_equal(regression.y, X[:, 1:2])


def test_several_labels_make_a_regression_and_keep_restores_a_column(read):
    assert np.array_equal(read(CLEAN, label=("a", "3")).y, X[:, [0, 2]])
    assert read(SAME["id"], keep=("sensor_id",)).x.shape == (30, 4)


def test_numeric_labels_are_found_at_either_end(read):
    for rows in (NUMBERED, [[row[3], *row[:3]] for row in NUMBERED]):
        dataset = read(text_of(rows))
        assert np.array_equal(dataset.x, X)
        assert dataset.y.tolist() == [0, 1, 2] * 10


def test_the_spaces_of_a_date_are_no_separators(read):
    rows = [[f"{i + 1} Mar 2024 10:00", row[0], row[3]] for i, row in enumerate(ROWS)]
    dataset = read(text_of([["date", "a", "kind"], *rows]))
    assert (dataset.x.tolist(), dataset.y.tolist()) == (X[:, :1].tolist(), Y)


def test_points_between_thousands_need_no_decimal_comma_beside_them(read):
    assert read("a;label\n1.250.000;x\n7.500;y\n").x.ravel().tolist() == [1_250_000, 7500]


def test_small_classics(read):
    assert read("0 0 0\n0 1 1\n1 0 1\n1 1 0\n").y.tolist() == [0, 1, 1, 0]
    curve = read("x,y\n" + "".join(f"{i},{i**0.5}\n" for i in range(50)))
    assert curve.regression
    assert curve.x.ravel().tolist() == list(range(50))
    hexadecimal = read("a,label\n" + "".join(f"{i * 7 % 5}.5,{i % 16:X}\n" for i in range(64)))
    assert len(set(hexadecimal.y)) == 16


def test_a_header_may_be_numbers_and_a_class_may_be_named_like_a_header(read):
    assert np.array_equal(read(text_of([["410", "435", "460", "label"], *ROWS])).x, X)
    assert np.array_equal(read(text_of([["0", "1", "2", "3"], *ROWS])).x, X)
    assert np.array_equal(read(text_of(ROWS).replace("grün", "gesture")).x, X)


def test_another_code_page_can_be_named(read):
    content = text_of([[*row[:3], "яблоко" if i % 2 else "груша"] for i, row in enumerate(ROWS)]).encode("cp1251")
    assert set(read(content, encoding="cp1251").y) == {"яблоко", "груша"}
    assert any("1252" in note and "--encoding" in note for note in read(content).notes)
    for dataset in read(content, encoding="cp1251"), read(CLEAN), read(text_of(NUMBERED)):
        assert not any("--encoding" in note for note in dataset.notes)


def test_a_table_of_small_whole_readings_is_not_bytes(read):
    rows = np.random.default_rng(0).integers(0, 41, (50, 64))
    assert read(text_of([[*map(str, row), "ab"[i % 2]] for i, row in enumerate(rows)])).x.dtype == np.float64


@pytest.mark.parametrize(
    ("content", "option"),
    [
        (text_of([[str(i % 2), *row] for i, row in enumerate(NUMBERED)]), "--label"),
        (text_of([["rooms", "area", "price"], *([row[3], *row[:2]] for row in NUMBERED)]), "--label"),
        ("a,rings\n" + "".join(f"{i * 7 % 11}.5,{5 + i * 7 % 30}\n" for i in range(300)), "--task"),
        ("".join(f"1,{200 + i * 7 % 9}\t{'ab'[i % 2]}\n" for i in range(9)), "--decimal"),
        ("".join(f"1,{200 + i * 7 % 9};{'ab'[i % 2]}\n" for i in range(9)), "--decimal"),
        (text_of([HEADER, *([*row[:3], "apple"] for row in ROWS)]), "--label"),
        (text_of([["apple", *row[:3]] for row in ROWS]), "--label"),
        (text_of([["a", "b", "activity", "label"], *ROWS]), "--label"),
        ("a,label\n" + "".join(f"{i * 7 % 11}.5,{65 + i * 7 % 26}\n" for i in range(300)), "--task"),
    ],
)
def test_real_ambiguity_names_the_option(read, content, option):
    with pytest.raises(MlptoolError, match=option):
        read(content)


@pytest.mark.parametrize("row", [0, 17, 29])
@pytest.mark.parametrize("cell", ["", "NaN", "inf", "n/a", "#DIV/0!", "1e30", "1_0"])
def test_a_bad_cell_is_named_by_file_row_and_column(read, row, cell):
    rows = [list(cells) for cells in ROWS]
    rows[row][1] = cell
    with pytest.raises(MlptoolError, match=rf"data\.csv, row {row + 3}, column 'Länge'"):
        read(text_of([HEADER, [], *rows]))
    with pytest.raises(MlptoolError, match=rf"data\.csv, row {row + 1}, column 2"):
        read(text_of(rows))


@pytest.mark.parametrize("header", [[HEADER], []])
@pytest.mark.parametrize("row", [0, 17, 29])
@pytest.mark.parametrize(
    "damage", [lambda r: r[:1], lambda r: r[:2], lambda r: r[:3], lambda r: [*r[:3], ""], lambda r: [*r, "7"]]
)
def test_a_short_or_long_row_is_named(read, header, row, damage):
    with pytest.raises(MlptoolError, match=rf"row {row + 1 + len(header)}, column"):
        read(text_of([*header, *ROWS[:row], damage(ROWS[row]), *ROWS[row + 1 :]]))


def test_rows_keep_their_numbers_across_blocks(read):
    body = text_of([*ROWS, []], end="\r\n") * 1000
    assert len(read(body).x) == 30_000
    with pytest.raises(MlptoolError, match="row 31001, column 2"):
        read(body + "1,oops,3,weiß\n")


def test_test_columns_are_matched_by_name(read, tmp_path):
    training, path = read(CLEAN), tmp_path / "test.csv"
    shuffled = [[row[3], row[2], "9", row[0], row[1]] for row in ROWS]
    path.write_text(text_of([["KIND", "C ", "extra", "a", "länge"], *shuffled], ";"), encoding="utf-8")
    assert np.array_equal(read_like(path, training).x, X)

    path.write_text(CLEAN.replace("Länge", "Breite"), encoding="utf-8")
    with pytest.raises(MlptoolError, match="'Länge'"):
        read_like(path, training)
    path.write_text(CLEAN + "1,2,3,blau\n", encoding="utf-8")
    with pytest.raises(MlptoolError, match=r"row 32, column 'kind'.*'blau'"):
        read_like(path, training)


@pytest.mark.parametrize(("limit", "value"), [("ROWS", 20), ("FEATURES", 2), ("TEXT_BYTES", 99), ("CLASSES", 2)])
def test_limits(read, monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(MlptoolError, match=f"limit.* {value}"):
        read(CLEAN)


WORDS = st.text("abcXYZéüß°µ€", min_size=1, max_size=6)


@given(
    words=st.lists(WORDS, min_size=1, max_size=9), encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"])
)
def test_text_survives_its_encoding(tmp_path, words, encoding):
    text = "".join(f"{word};1.5\n" for word in words)
    (tmp_path / "t").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "t").text == text


@given(
    x=st.lists(st.tuples(*[st.floats(-1e9, 1e9)] * 3), min_size=2, max_size=15),
    labels=st.lists(st.text("aZé水я🍎 .,", min_size=1, max_size=5).map("x{}x".format), min_size=2, max_size=2),
    separator=st.sampled_from([",", ";", "\t", " ", ", "]),
    end=st.sampled_from(["\n", "\r\n", "\n\n"]),
    decimal_comma=st.booleans(),
    label_first=st.booleans(),
)
def test_any_table_reads_back(read, x, labels, separator, end, decimal_comma, label_first):
    x = [(0.25, 0.5, 0.75), *x]
    y = [labels[i % 2] for i in range(len(x))]
    mark = "," if decimal_comma and "," not in separator else "."
    rows = [[*(repr(v).replace(".", mark) for v in row), f'"{label}"'] for row, label in zip(x, y, strict=True)]
    rows = [["a", "b", "c", "label"], *rows]
    dataset = read(
        text_of([[row[3], *row[:3]] if label_first else row for row in rows], separator, end), keep=("a", "b", "c")
    )
    assert dataset.x.tolist() == [list(row) for row in x]
    assert dataset.y.tolist() == y


CELLS = st.sampled_from(["1", "2", "0.5", "1,5", "", " ", "a", "label", "id", "nan", '"', "1e999", "#", "recording"])


@pytest.mark.filterwarnings("error")
@given(
    content=st.binary(max_size=60)
    | st.builds(text_of, st.lists(st.lists(CELLS, max_size=4), max_size=7), st.sampled_from(",;\t ")),
    window=st.integers(1, 2),
)
def test_any_bytes_give_samples_or_one_line(read, content, window):
    try:
        dataset = read(content, window=window)
    except MlptoolError as error:
        assert "\n" not in str(error)
    else:
        assert np.isfinite(dataset.x).all()
        assert len(dataset.x) == len(dataset.y) > 0
