"""Pen points: their features, the pen that collects them on a board, and the files that hold them."""

import numpy as np
import pytest
from debian_gcc import gcc
from hypothesis import given
from hypothesis import strategies as st

import mlptool
from mlptool_export.toolchain.tools import compile_c
from mlptool_trainer.features.pen import POINTS, pen_samples
from mlptool_trainer.features.stages.strokes import MOST_PLACES, MOST_POINTS, StrokesStage
from support.feature_models import (
    check_in_micropython,
    check_on_core,
    check_under_sanitizers,
    hard_signals,
    run_under_sanitizers,
    stage_model,
)
from support.micropython_runs import on_unix
from support.pictures import STROKES
from support.sizes import check_sizes

PEN_PROGRAM = """
#include <stdio.h>
#include "model.h"
int main(void) {
    static model_pen_t pen;
    for (int16_t count, point[2]; fread(&count, sizeof count, 1, stdin); model_pen_clear(&pen)) {
        while (count-- && fread(point, sizeof point, 1, stdin)) model_pen_add(&pen, point[0], point[1]);
        fwrite(pen.sample, sizeof pen.sample, 1, stdout);
    }
    return 0;
}
"""


def drawings(count, seed=0):
    """Digits of any size, place and lean, as lists of strokes; and their labels."""
    random, labels = np.random.default_rng(seed), np.arange(count) % 10
    changes = [(np.eye(2) + random.normal(0, 0.1, (2, 2))) * random.uniform(40, 900) for _ in labels]
    return [
        [np.rint(np.array(stroke) @ change + 7 * number).astype(int) for stroke in STROKES[label]]
        for number, (label, change) in enumerate(zip(labels, changes, strict=True))
    ], labels


def hard_samples(points):
    random = np.random.default_rng(0)
    corners = np.where(np.arange(2 * points) % 4 < 2, -32768, 32767)
    short = [np.append(random.integers(-9, 9, 4), np.tile([3, 4], points - 2))]
    return np.vstack([hard_signals(points, 2), corners, *short]).astype("i2")


@pytest.fixture(scope="module")
def model():
    return mlptool.train(*drawings(60), features="strokes", epochs=20)


def test_the_places_follow_those_of_floats():
    samples = pen_samples(drawings(30)[0])
    for points, found in zip(samples.reshape(30, -1, 2), StrokesStage(POINTS, 12).run(samples), strict=True):
        sides = np.ptp(points, axis=0)
        path = (2 * points - points.min(axis=0) - points.max(axis=0)) * 2046 / (sides + sides.max())
        along = np.append(0, np.cumsum(np.hypot(*np.diff(path, axis=0).T)))
        places = np.column_stack([np.interp(np.linspace(0, along[-1], 12), along, axis) for axis in path.T])
        assert np.abs(found[:24] - places.ravel()).max() < 0.015 * along[-1]
        assert np.abs(found[24:] - np.diff(places, axis=0).ravel() * 256 * 11 / along[-1]).max() < 24


@given(st.lists(st.tuples(st.integers(-99, 99), st.integers(-99, 99)), min_size=1, max_size=30), st.integers(-999, 999))
def test_moving_a_drawing_or_resting_the_pen_changes_nothing(points, shift):
    stage, resting = StrokesStage(POINTS, 12), np.repeat(points, 2, axis=0) + shift
    padded = np.vstack([resting, np.tile(resting[-1], (POINTS - len(resting), 1))])
    assert np.array_equal(stage.run(pen_samples([points])), stage.run(padded.reshape(1, -1)))


@pytest.mark.parametrize(("points", "places"), [(2, 2), (POINTS, 12), (MOST_POINTS, MOST_PLACES)])
def test_c_under_sanitizers_and_micropython(points, places, tmp_path):
    fixed = stage_model(StrokesStage(points, places))
    check_under_sanitizers(fixed, hard_samples(points), tmp_path / "c")
    check_in_micropython(fixed, hard_samples(points), tmp_path / "py")


@pytest.mark.parametrize(("core", "compiler"), [("avr", compile_c), ("m0plus", compile_c), ("rv32", gcc)])
def test_c_on_the_cores(core, compiler, tmp_path):
    stage = StrokesStage(POINTS, 12)
    inputs = np.vstack([hard_samples(POINTS)[1::2], pen_samples(drawings(3)[0])]).astype("i2")
    result = check_on_core(stage_model(stage), inputs, core, tmp_path, compiler=compiler)
    check_sizes(result, stage_model(stage), core)


def test_a_boards_pen_thins_as_training_does(model, tmp_path):
    random, fixed = np.random.default_rng(0), mlptool.quantize(model)
    lengths = [1, 2, 63, 64, 65, 66, 126, 127, 128, 129, 253, 254, 1000]
    paths = [np.arange(2 * length).reshape(-1, 2) for length in lengths] + [random.integers(0, 2, (700, 2))]
    expected = fixed.encode(paths)
    assert expected[4, :4].tolist() == [0, 1, 4, 5] and expected[-2, -2:].tolist() == [1998, 1999]
    data = b"".join(np.append(len(path), path).astype("<i2").tobytes() for path in paths)
    assert run_under_sanitizers(fixed, tmp_path / "c", PEN_PROGRAM, data) == expected.tobytes()
    mlptool.export(fixed, tmp_path, target="micropython", core="portable")
    script = f"""
import micropython, model
pen = model.pen()
def answer(path):
    micropython.heap_lock()
    pen.clear()
    for x, y in path:
        pen.add(x, y)
    model.predict(pen.sample)
    micropython.heap_unlock()
    return list(pen.sample) + list(model.scores)
print([answer(path) for path in {[path.tolist() for path in paths]}])
"""
    assert on_unix(tmp_path, script) == np.hstack([expected, fixed.run(expected)]).tolist()


def test_python_takes_drawings_in_any_form(model):
    x, y = drawings(50, seed=1)
    assert np.mean(model.predict(x) == y) >= 0.95
    joined = [np.vstack(strokes) for strokes in x]
    lifted = [[point for stroke in strokes for point in (*stroke.tolist(), None)] for strokes in x]
    padded = np.array([np.vstack([points, np.tile(points[-1], (100 - len(points), 1))]) for points in joined])
    for form in joined, lifted, padded, pen_samples(x):
        assert np.array_equal(model.outputs(form), model.outputs(x))
    assert model.predict(joined[3]) == model.predict(x)[3]
    assert mlptool.train(padded / 7, y, resume=model, epochs=1).sample_format.is_drawing
    for bad in [], [[]], [[(1, 2, 3)]], [[(1, "a")]], 5:
        with pytest.raises(mlptool.MlptoolError):
            model.predict(bad)


def write(path, header, row, between="", only=None, seed=0):
    lines = [header] if header else []
    for number, (strokes, label) in enumerate(zip(*drawings(60, seed), strict=True)):
        if only in (None, label):
            points = [(stroke, x, y) for stroke, points in enumerate(strokes) for x, y in points]
            facts = {"n": number, "label": label, "writer": number // 10 + 9 * seed}
            lines += [row.format(s=s, x=x, y=y, k=k, **facts) for k, (s, x, y) in enumerate(points)]
            lines[-1] += between
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join(lines))
    return path


@pytest.mark.parametrize(
    ("header", "row", "between", "options"),
    [
        ("drawing,label,writer,stroke,x,y", "{n},{label},{writer},{s},{x},{y}", "", {}),
        ("drawing,label,x,y", "{n},{label},{x},{y}", "", {"recording": "drawing"}),
        ("Sample ID;shape;Pos Y;Pos X;t;pressure", "d{n};{label};{y};{x};{k};1", "", {}),
        ("sample,x,y,tilt,digit", "{k},{x},{y},{n},{label}", "\n", {}),
        ("label,u,v,stroke", "{label},{x},{y},{s}", "\n", {}),
        (None, "{x} {y} {label} {n}", "", {"label": 3, "recording": 4}),
    ],
)
def test_tables_of_points_give_whole_drawings(header, row, between, options, tmp_path):
    data = mlptool.read(write(tmp_path / "a.csv", header, row, between), features="strokes", **options)
    x, y = drawings(60)
    assert np.array_equal(data.x, pen_samples(x)) and np.array_equal(data.y, y)


@pytest.mark.parametrize(("header", "row"), [(None, "{x},{y}"), ("stroke,x,y", "{s},{x},{y}")])
def test_a_file_per_class_has_blank_lines_between_drawings(header, row, tmp_path):
    for label in 4, 7:
        write(tmp_path / f"{label}.csv", header, row, "\n", only=label)
    x = pen_samples(drawings(60)[0])
    assert np.array_equal(mlptool.read(tmp_path, features="strokes").x, np.vstack([x[4::10], x[7::10]]))


def test_train_resume_recall_and_export_read_such_files(tmp_path):
    columns = "drawing,label,writer,stroke,x,y", "{n},{label},{writer},{s},{x},{y}"
    train, saved = write(tmp_path / "pen/train.csv", *columns), tmp_path / "model.npz"
    write(tmp_path / "pen/test.csv", *columns, seed=1)
    by_writer = mlptool.train_file(train, saved, features="strokes", epochs=5)
    assert by_writer.held_out_samples == 10
    assert mlptool.train_file(resume=saved, epochs=1).held_out_samples == 10
    result = mlptool.train_file(train.parent, saved, features="strokes", epochs=20)
    assert result.held_out_samples == 60 and result.accuracy >= 0.95
    assert mlptool.export_file(saved, tmp_path / "build", core="portable", data=train.parent).fixed_accuracy >= 0.95
    unlabelled = write(tmp_path / "new.csv", None, "{x},{y}", "\n", only=3, seed=2)
    assert [entry["label"] for entry in mlptool.recall(unlabelled, model=saved).results] == [3] * 6


@pytest.mark.parametrize(
    ("header", "row", "options", "message"),
    [
        ("label,a,b,c", "{label},{x},{y},{y}", {}, "two columns x and y"),
        ("x,y", "{x},{y}", {}, "--label"),
        ("label,x,y", "{k},{x},{y}", {}, "only one point"),
        ("label,x,y", "{label},{x},{y}", {"window": 9}, "--window is not for strokes"),
    ],
)
def test_what_is_no_pen_data_gets_one_line(header, row, options, message, tmp_path):
    with pytest.raises(mlptool.MlptoolError, match=message):
        mlptool.read(write(tmp_path / "a.csv", header, row), features="strokes", **options)
