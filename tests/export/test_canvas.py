"""The canvas gives the same integers in numpy, in C on every core, and in MicroPython."""

import json
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from debian_gcc import gcc

import mlptool
from mlptool.cli.main import main
from mlptool.emulation.measure import measure
from mlptool_export.emit.c_source import write_sources
from mlptool_export.emit.canvas import canvas_footprint, canvas_heap_bound
from mlptool_export.toolchain.tools import compile_c
from mlptool_trainer.data.dataset import BUNDLED_DIGITS
from mlptool_trainer.data.images.image_sets import image_features
from mlptool_trainer.data.images.ink_style import plain_style
from mlptool_trainer.data.schema import Schema
from mlptool_trainer.features.framing import PEN_UP
from mlptool_trainer.model.sample_format import SampleFormat, Spread
from support.feature_models import STRICT
from support.micropython_runs import on_unix
from support.pictures import STROKES, drawn
from support.random_models import random_model

DIGITS = mlptool.read(BUNDLED_DIGITS)
MEASURED = DIGITS.sample_format.ink
FORMS = {
    "bundled digits": DIGITS.sample_format,
    "one-bit and reshaped": replace(DIGITS.sample_format, image_shape=(5, 16), pixel_max=1),
    "framed": SampleFormat((28, 28), ink=plain_style((28, 28))),
    "place matters": SampleFormat((12, 10), ink=replace(MEASURED, row=Spread(1, 6, 11))),
    # The largest grid, with the longest steps and the furthest goals.
    "heaviest": SampleFormat((128, 128), ink=replace(plain_style((128, 128)), stroke=Spread(90, 90, 90))),
    "smallest figure": SampleFormat(
        (128, 32),
        source_shape=(128, 128),
        ink=replace(MEASURED, height=1, width=1, usual_width=1, extent=Spread(1, 1, 1), row=Spread(127, 128, 128)),
    ),
}
PIPE = """
#include <stdio.h>
#include <stdlib.h>
#include "model.h"
int main(void) {
    static model_input_t input[MODEL_INPUTS];
    for (int32_t count; fread(&count, sizeof count, 1, stdin);) {
        const size_t size = count < 0 ? MODEL_CANVAS_BYTES : (size_t)count * sizeof(model_point_t);
        void *drawing = malloc(size);
        if (fread(drawing, 1, size, stdin) != size) return 1;
        putchar(count < 0 ? model_from_bitmap(drawing, input) : model_from_points(drawing, count, input));
        fwrite(input, sizeof input, 1, stdout);
        free(drawing);
    }
    return 0;
}
"""
# A stand-in for a model, so that the emulators' harness calls the canvas. Its input is a count and then the drawing.
PROBE = {
    "probe.h": """#include <stdint.h>
#define PROBE_INPUTS %d
#define PROBE_OUTPUTS 64
typedef int16_t probe_input_t;
int probe_predict(const probe_input_t *input, int16_t *scores);
""",
    "probe.c": """#include "probe.h"
#include "model_canvas.c"
int probe_predict(const probe_input_t *input, int16_t *scores) {
    model_input_t *pixels = (model_input_t *)scores;
    const int has_ink = *input < 0 ? model_from_bitmap((const uint8_t *)(input + 1), pixels)
                                   : model_from_points((const model_point_t *)(input + 1), *input, pixels);
    for (int k = 63; k >= 0; k--) scores[k] = pixels[k];
    return has_ink;
}
""",
}


def ink_model(form):
    model, _ = random_model([form.image_shape[0] * form.image_shape[1], 3], "bytes")
    return mlptool.quantize(replace(model, sample_format=form))


@pytest.fixture(scope="module")
def digits():
    return mlptool.quantize(mlptool.train(DIGITS.x.reshape(-1, 8, 8), DIGITS.y, epochs=150))


def pen_points(digit, size, at=(0, 0)):
    strokes = [[(int(at[0] + x * size), int(at[1] + y * size)) for x, y in stroke] for stroke in STROKES[digit]]
    return [point for stroke in strokes for point in (*stroke, None)]


def hard_bitmaps(canvas):
    """Packed, with ink in the bits that only fill up a row."""
    shape, size, random = (canvas.height, canvas.width), min(canvas.height, canvas.width), np.random.default_rng(0)
    rows, columns = np.indices(shape)
    inks = [rows < 0, rows >= 0, rows + columns == 0, rows + columns == sum(shape) - 2, (rows + columns) % 2 == 0]
    inks += [rows == 0, columns == shape[1] - 1, rows == columns, (rows + columns < size // 2) | (rows == shape[0] - 1)]
    inks += [random.random(shape) < share for share in (3 / rows.size, 0.02, 0.9)]
    for digit, pen in enumerate((1, 3, size // 8, size // 4, 2)):
        inks.append(np.asarray(drawn(digit + 2, size // (1 + digit % 3), (0, 0), max(pen, 1), shape[::-1])) == 0)
    filler = np.ones((shape[0], -shape[1] % 8), bool)
    return [np.packbits(np.hstack([ink, filler]), axis=1).tobytes() for ink in inks]


def hard_points(canvas, most=3000):
    random, size = np.random.default_rng(0), min(canvas.height, canvas.width)
    scribble = [None if x % 7 == 0 else (x, y) for x, y in random.integers(-9, size + 9, (most, 2)).tolist()]
    lists = [[], [None, None], [(5, 5)], [(5, 5)] * 3, [None, (0, 0), None, (1, 0)], [(0, 3), (canvas.width, 3)]]
    lists += [[(-32767, -32768), (32767, 32767), (32767, -32768)], scribble, scribble[:6]]
    return lists + [pen_points(digit, size // (digit + 1)) for digit in range(0, 10, 2)]


def packed(drawing):
    """The count, which is -1 for a bitmap, and the bytes."""
    if isinstance(drawing, bytes):
        return -1, drawing
    return len(drawing), np.array([point or (PEN_UP, 0) for point in drawing], "<i2").tobytes()


def expected(canvas, drawings):
    """For each, whether it has ink, and the pixels."""
    found = [canvas.from_bitmap(each) if isinstance(each, bytes) else canvas.from_points(each) for each in drawings]
    blank = [0] * (1 + canvas.framing.rows * canvas.framing.columns)
    return [blank if pixels is None else [1, *pixels.tolist()] for pixels in found]


@pytest.mark.parametrize(
    ("form", "size"), [*zip(FORMS, ["240x240", "3x1", "317x90", "100x61", "64", "4096x9"], strict=True)]
)
def test_c_under_sanitizers(form, size, tmp_path):
    fixed = ink_model(FORMS[form])
    canvas = mlptool.Canvas(fixed, size)
    mlptool.export(fixed, tmp_path, core="portable", canvas=size)
    (tmp_path / "main.c").write_text(PIPE)
    flags = ["-std=c99", "-pedantic", *STRICT, "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    subprocess.run(["gcc", *flags, "main.c", "model_canvas.c", "-o", "main"], cwd=tmp_path, check=True)
    drawings = hard_bitmaps(canvas) + hard_points(canvas)
    data = b"".join(np.int32(count).tobytes() + content for count, content in map(packed, drawings))
    replies = subprocess.run([tmp_path / "main"], input=data, stdout=subprocess.PIPE, check=True).stdout
    assert np.frombuffer(replies, np.uint8).reshape(len(drawings), -1).tolist() == expected(canvas, drawings)


@pytest.mark.parametrize(
    ("core", "compiler", "flag"),
    [
        ("avr", compile_c, "-Os"),
        ("avr", compile_c, "-O2"),
        ("m0plus", compile_c, "-O2"),
        ("m4", gcc, "-Os"),
        ("rv32", gcc, "-O2"),
    ],
)
def test_c_on_the_cores_is_exact_and_within_its_bounds(digits, core, compiler, flag, tmp_path):
    canvas = mlptool.Canvas(digits, "61x50")
    drawings = hard_bitmaps(canvas)[::3] + hard_points(canvas, 100)[::2]
    inputs = np.zeros((len(drawings), 201), "<i2")
    for row, (count, content) in zip(inputs, map(packed, drawings), strict=True):
        row[: 1 + len(content) // 2] = count, *np.frombuffer(content, "<i2")
    mlptool.export(digits, tmp_path, core=core, canvas="61x50")
    write_sources(tmp_path, PROBE | {"probe.h": PROBE["probe.h"] % inputs.shape[1]})
    result = measure(core, tmp_path, inputs, 64, [*STRICT, flag], compiler, name="probe")
    assert np.roll(result.replies, 1, axis=1).tolist() == expected(canvas, drawings)
    bound = canvas_footprint(canvas)
    assert result.flash_bytes <= bound.flash and result.ram_bytes <= bound.ram


@pytest.mark.parametrize("form", [form for form in FORMS if max(FORMS[form].image_shape) < 100])
def test_micropython_with_the_heap_locked(form, tmp_path):
    fixed = ink_model(FORMS[form])
    canvas = mlptool.Canvas(fixed, "75x60")
    mlptool.export(fixed, tmp_path, "net", "micropython", core="portable", canvas="75x60")
    assert len(list(tmp_path.glob("[!.]*"))) <= 6
    drawings = hard_bitmaps(canvas) + hard_points(canvas, 300)
    script = f"""
import gc, micropython, net
gc.collect()
before = gc.mem_alloc()
import net_canvas
gc.collect()
heap = gc.mem_alloc() - before
def framed(function, drawing):
    micropython.heap_lock()
    has_ink = function(drawing, net.input)
    micropython.heap_unlock()
    return [int(has_ink)] + list(net.input)
found = [framed(net_canvas.from_points if type(each) is list else net_canvas.from_bitmap, each) for each in {drawings}]
rows = [{drawings[12]}[10 * y : 10 * y + 10] for y in range(60)]
print((heap, found, framed(net_canvas.from_rows, lambda y: rows[y])))
"""
    heap, found, by_rows = on_unix(tmp_path, script)
    assert found == expected(canvas, drawings) and by_rows == found[12]
    assert heap <= canvas_heap_bound(canvas)


def test_micropython_learns_from_drawings(tmp_path):
    model = mlptool.train(DIGITS.x, DIGITS.y, hidden=(8,), epochs=2)
    fixed = mlptool.quantize(replace(model, sample_format=DIGITS.sample_format), learn=True)
    canvas, lessons = mlptool.Canvas(fixed, "75x60"), mlptool.Lessons(fixed)
    mlptool.export(fixed, tmp_path, target="micropython", core="portable", canvas="75x60")
    assert len(list(tmp_path.glob("[!.]*"))) == 6
    drawings = hard_points(canvas, 300)
    inked = [(each, row[1:]) for each, row in zip(drawings, expected(canvas, drawings), strict=True) if row[0]][:6]
    script = f"""
import model, model_canvas
lessons = model.lessons()
for label, points in enumerate({[each for each, _ in inked]}):
    model_canvas.from_points(points, model.input)
    lessons.learn(model.input, label)
with open("saved", "wb") as file:
    file.write(lessons.data)
print(repr(model.path))
"""
    untaught = bytes(lessons)
    for label, (_, row) in enumerate(inked):
        lessons.learn(np.array(row, fixed.input_dtype), label)
    for path in "viper", "plain":
        assert on_unix(tmp_path, script) == path
        assert (tmp_path / "saved").read_bytes() == bytes(lessons) != untaught
        (tmp_path / "mlp_viper.py").unlink(missing_ok=True)


@pytest.mark.parametrize("pen", [None, 1, 3, 12])
def test_digits_are_recognised_in_any_pen_and_recall_sees_the_same(digits, pen):
    canvas, answers = mlptool.Canvas(digits, "320x240"), []
    for digit in range(10):
        inputs = canvas.from_points(pen_points(digit, 110, (190, 20)))
        if pen:
            picture = np.asarray(drawn(digit, 110, (190, 20), pen, (320, 240)))
            inputs = canvas.from_bitmap(picture == 0)
            assert np.array_equal(inputs, image_features(picture / np.float32(255), Schema.of_model(digits.model)))
        answers.append(digits.run(inputs).argmax())
    assert np.sum(answers == np.arange(10)) >= 9 and answers[1] == 1


def test_where_place_matters_it_is_kept():
    canvas = mlptool.Canvas(ink_model(FORMS["place matters"]), "100x120")
    pixels = canvas.from_points([(85, 15), (85, 45)]).reshape(12, 10)
    assert pixels[1:5, 8].min() > 200 and not pixels[6:].any() and not pixels[:, :7].any()


def test_two_models_share_a_folder_in_cpp_and_a_later_export_takes_the_canvas_away(digits, tmp_path):
    mlptool.export(digits, tmp_path, "one", core="portable", canvas="240x240")
    mlptool.export(ink_model(FORMS["framed"]), tmp_path, "two", core="portable", canvas=(64, 128))
    (tmp_path / "main.cpp").write_text("""
#include "two_canvas.h"
#include "one.h"
#include "two.h"
#include "one.h"
static_assert(TWO_CANVAS_WIDTH == 128, "");
static const uint8_t *wiped_between_the_passes(void *calls, int) {
    static uint8_t row[TWO_CANVAS_ROW_BYTES];
    row[3] = ++*static_cast<int *>(calls) <= TWO_CANVAS_HEIGHT;
    return row;
}
int main() {
    one_point_t line[] = {{100, 20}, {100, 200}, {ONE_PEN_UP, 0}};
    one_input_t first[ONE_INPUTS];
    two_input_t second[TWO_INPUTS];
    int16_t scores[ONE_OUTPUTS];
    int calls = 0;
    const bool is_one = one_from_points(line, 3, first) && one_predict(first, scores) == 1;
    return !is_one || two_from_rows(wiped_between_the_passes, &calls, second);
}
""")
    subprocess.run("gcc -Wall -Wextra -Werror *.c main.cpp -o main && ./main", shell=True, cwd=tmp_path, check=True)
    mlptool.export(digits, tmp_path, "one", core="portable")
    assert sorted(path.name for path in tmp_path.glob("*canvas*")) == ["two_canvas.c", "two_canvas.h"]
    assert "canvas" not in (tmp_path / "one.h").read_text()


def test_the_command_states_the_cost_and_refuses_in_one_line(digits, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    digits.model.save("model.npz")
    random_model([64, 3], "bytes")[0].save("table.npz")

    def run(*words):
        return CliRunner().invoke(main, ["export", "--allow-drop", "100", *words])

    assert "320x240, in up to" in run("--canvas", "320x240", "--target", "arduino").stdout
    assert (tmp_path / "build/model/src/model_canvas.c").exists()
    assert json.loads(run("--canvas", "320x240", "--json").stdout)["canvas"]["height"] == 240
    for words, cause in (
        (["table.npz", "--canvas", "9x9"], "ink"),
        (["--canvas", "5000x9"], "4,096"),
        (["--canvas", "a"], "240x"),
    ):
        refused = run(*words, "-o", "other")
        assert refused.exit_code and cause in refused.stderr and len(refused.stderr.splitlines()) == 1
    assert not (tmp_path / "other").exists()
