"""The score for distance and learning on the board give the host's integers everywhere."""

from dataclasses import replace

import numpy as np
import pytest
from debian_gcc import gcc
from lesson_probe import ONLY_ANSWER, run_lessons

import mlptool
from mlptool.emulation.cost import cost
from mlptool_export.cores import CORES
from mlptool_export.emit.c_source import c_files
from mlptool_export.emit.folder import load_export
from mlptool_export.toolchain.tools import compile_c
from support.feature_models import STRICT, run_under_sanitizers
from support.knowing import KINDS, blobs, hard_lessons, hum, scores_after_each, trained
from support.micropython_runs import on_unix
from support.random_models import EMULATED, IN_QEMU
from support.sizes import check_sizes

MAIN = """
#include <stdio.h>
#include "model.h"
int main(void) {
    static model_lessons_t lessons;
    model_input_t row[MODEL_INPUTS + 1] = {0};
    int16_t scores[MODEL_OUTPUTS];
    if (model_learn(&lessons, row, 0) != -1 || model_predict_learned(&lessons, row, scores) != -1) return 1;
    if (model_restore(&lessons) || model_learn(&lessons, row, MODEL_LESSON_LABELS) != -1) return 2;
    while (fread(row, sizeof row, 1, stdin)) {
        if (model_learn(&lessons, row, row[MODEL_INPUTS]) || !model_restore(&lessons)) return 3;
        model_predict_learned(&lessons, row, scores);
        fwrite(scores, sizeof scores, 1, stdout);
        model_predict(row, scores);
        fwrite(scores, sizeof scores, 1, stdout);
    }
    fwrite(&lessons, sizeof lessons, 1, stdout);
    lessons.values[1] ^= 4;
    model_learn(&lessons, row, 0);
    return model_restore(&lessons) ? 4 : lessons.values[1];
}
"""


def learner(kind, count):
    model, x = trained(kind)
    fixed = mlptool.quantize(model, learn=True)
    return fixed, *hard_lessons(fixed, x, count)


@pytest.mark.parametrize("kind", KINDS)
def test_no_sequence_of_lessons_overflows_and_damage_is_found(kind, tmp_path):
    fixed, inputs, labels = learner(kind, 60)
    # Labels that contradict each other push the weights on and on.
    inputs, labels = np.vstack([inputs, *[inputs[2:9]] * 60]), np.append(labels, np.resize(labels, 420))
    rows = np.column_stack([inputs, labels]).astype(fixed.input_dtype)
    scores, lessons = scores_after_each(fixed, inputs, labels)
    expected = np.hstack([scores, fixed.run(inputs)]).astype("<i2").tobytes() + bytes(lessons)
    assert run_under_sanitizers(fixed, tmp_path, MAIN, rows.tobytes()) == expected
    assert (scores != fixed.run(inputs)).any()


@pytest.mark.parametrize("core", [*EMULATED, *IN_QEMU])
@pytest.mark.parametrize("kind", ["pictures", "rejecting", "anomaly"])
def test_every_core_learns_as_the_host_does(core, kind, tmp_path):
    fixed, inputs, labels = learner(kind, 9)
    orders = np.column_stack([labels, np.full(len(labels), ONLY_ANSWER)]).ravel()
    compiler = compile_c if kind == "rejecting" and CORES[core].compiler else gcc
    run = run_lessons(fixed, core, tmp_path, inputs.repeat(2, axis=0), orders, ["-O2", *STRICT], compiler)
    replies = run.replies
    check_sizes(replace(run, ram_bytes=run.ram_bytes - len(bytes(mlptool.Lessons(fixed)))), fixed, core)
    scores, _ = scores_after_each(fixed, inputs, labels)
    assert np.array_equal(replies[1::2], np.column_stack([scores, scores.argmax(axis=1)]))


@pytest.mark.parametrize("kind", KINDS)
def test_micropython_learns_and_saves_as_the_host_does(kind, tmp_path):
    fixed, inputs, labels = learner(kind, 12)
    mlptool.export(fixed, tmp_path, target="micropython", core="portable")
    assert len(list(tmp_path.glob("[!.]*"))) <= 6
    script = f"""
import model
lessons, scores = model.lessons(), []
for row, label in zip({inputs.tolist()}, {labels.tolist()}):
    lessons.learn(row, label)
    scores.append([lessons.predict(row)] + list(model.scores))
with open("saved", "wb") as file:
    file.write(lessons.data)
again = model.lessons()
again.load(open("saved", "rb"))
try:
    lessons.load(open("model.py", "rb"))
except ValueError:
    print([scores, again.predict(row), lessons.predict(row), model.predict(row), list(model.scores)])
"""
    scores, lessons = scores_after_each(fixed, inputs, labels)
    unlearned = fixed.run(inputs[-1])
    expected = [np.column_stack([scores.argmax(axis=1), scores]).tolist(), scores[-1].argmax()]
    for _ in "viper", "plain":
        assert on_unix(tmp_path, script) == [*expected, unlearned.argmax(), unlearned.argmax(), unlearned.tolist()]
        assert (tmp_path / "saved").read_bytes() == bytes(lessons)
        (tmp_path / "mlp_viper.py").unlink(missing_ok=True)


@pytest.mark.parametrize("core", ["m0plus", "m4", "avr"])
def test_the_bounds_hold_for_the_distance_alone(core):
    model, x = trained("anomaly")
    fixed = mlptool.quantize(model)
    far = np.random.default_rng(0).normal(0, 30, (20, x.shape[1]))
    measured = cost(fixed, core, fixed.encode(np.vstack([x[:5], far])))
    check_sizes(measured, fixed, core)
    assert measured.mean_cycles < measured.worst_cycles < 3 * measured.mean_cycles


def test_saved_lessons_open_on_the_desktop_unless_they_are_damaged_or_stale():
    fixed, inputs, labels = learner("classes", 9)
    saved = bytes(scores_after_each(fixed, inputs, labels)[1])
    assert bytes(mlptool.Lessons(fixed, saved)) == saved
    other = mlptool.quantize(fixed.model, "q7", learn=True)
    for model, data in (
        (fixed, saved[:-2]),
        (fixed, saved[:-1] + b"\x55"),
        (fixed, b"\xff" * len(saved)),
        (other, saved),
    ):
        with pytest.raises(mlptool.MlptoolError):
            mlptool.Lessons(model, data)


def test_a_few_lessons_mend_a_sensor_that_has_moved():
    fixed = mlptool.quantize(trained("classes")[0], learn=True)
    x, y = blobs(300, seed=5)
    moved = fixed.encode(x + 0.7 * (x[y == 1].mean(axis=0) - x[y == 0].mean(axis=0)))
    lessons = mlptool.Lessons(fixed)
    for sample, label in zip(moved[:15], y, strict=False):
        lessons.learn(sample, label)
    before, after = (np.mean(each.run(moved[15:]).argmax(axis=1) == y[15:]) for each in (fixed, lessons))
    assert before < 0.8 and after > 0.95


def test_an_anomaly_model_learns_its_site_and_still_knows_anomalies():
    fixed = mlptool.quantize(trained("anomaly of windows")[0], learn=True)
    site, old, fault = (fixed.encode(hum(100, each, seed=3)) for each in ([0.9], [0.5], [2.2]))
    lessons = mlptool.Lessons(fixed)
    for sample in site[:50]:
        lessons.learn(sample, "normal")
    assert fixed.run(site).argmax(axis=1).all()
    alarms = [lessons.run(samples).argmax(axis=1).mean() for samples in (site[50:], old, fault)]
    assert max(alarms[:2]) <= 0.06 and alarms[2] == 1


@pytest.mark.parametrize("mixed", [False, True])
def test_an_anomaly_model_keeps_four_states_through_stray_lessons(mixed):
    fixed = mlptool.quantize(trained("anomaly of windows")[0], learn=True)
    states = np.array([fixed.encode(hum(100, [each], seed=3)) for each in (0.2, 0.9, 1.9, 2.8)])
    taught, lessons = states[:, :50].swapaxes(0, int(mixed)).reshape(200, -1), mlptool.Lessons(fixed)
    for number, sample in enumerate(taught):
        lessons.learn(sample, "normal")
        if number % 30 == 29:
            lessons.learn(fixed.encode(hum(1, [number / 70], size=50 * number))[0], "normal")
    assert (
        fixed.run(states).argmax(axis=2).all() and lessons.run(states[:, 50:]).argmax(axis=2).mean(axis=1).max() < 0.1
    )
    assert lessons.run(fixed.encode(hum(50, [2.35]))).argmax(axis=1).all()


def test_lessons_that_were_saved_with_one_cluster_still_open():
    fixed, inputs, _ = learner("anomaly", 3)
    lessons, single = mlptool.Lessons(fixed), mlptool.Lessons(mlptool.quantize(fixed.model, learn=True, states=1))
    for each in lessons, single:
        each.learn(inputs[1], "normal")
    assert len(bytes(single)) == 8 + 2 * (1 + 3 * fixed.distance.count)
    assert bytes(mlptool.Lessons(fixed, bytes(single))) == bytes(lessons) != bytes(mlptool.Lessons(fixed))


@pytest.mark.parametrize("states", [1, 2])
def test_an_export_keeps_as_many_states_as_it_is_told(states, tmp_path):
    fixed, inputs, labels = learner("anomaly", 30)
    mlptool.export(mlptool.quantize(fixed.model, learn=True, states=states), tmp_path / "build")
    fixed = load_export(tmp_path / "build").fixed
    saved = bytes(scores_after_each(fixed, inputs, labels)[1])
    rows = np.column_stack([inputs, labels]).astype(fixed.input_dtype)
    assert fixed.learning.clusters < 4 and run_under_sanitizers(fixed, tmp_path, MAIN, rows.tobytes()).endswith(saved)


def test_without_learn_the_model_has_nothing_of_it():
    files = c_files(mlptool.quantize(trained("rejecting")[0]), "model")
    assert not any(word in files[name] for name in ("model.c", "model.h") for word in ("lessons", "model_look"))


def test_what_cannot_be_learned_is_refused():
    x, y = blobs()
    for model in mlptool.train(x, x[:, 0], epochs=1), mlptool.train(x, y, hidden=(300,), epochs=1):
        mlptool.quantize(model)
        with pytest.raises(mlptool.MlptoolError):
            mlptool.quantize(model, learn=True)


@pytest.mark.parametrize("kind", ["rejecting", "anomaly"])
def test_firmware_can_move_the_threshold(kind, tmp_path):
    model, x = trained(kind)
    fixed = mlptool.quantize(model)
    inputs = fixed.encode(x[:40] + np.linspace(0, 4, 40)[:, None])
    main = """
#include <stdio.h>
#include "model.h"
int main(void) {
    model_input_t input[MODEL_INPUTS];
    int16_t scores[MODEL_OUTPUTS];
    while (fread(input, sizeof input, 1, stdin)) {
        putchar(model_predict(input, scores));
        for (int percent = 50; percent <= 200; percent *= 2) putchar(model_decide(scores, percent));
    }
}
"""
    answers = np.frombuffer(run_under_sanitizers(fixed, tmp_path, main, inputs.tobytes()), "u1").reshape(-1, 4)
    alarms = (answers == fixed.output_count - 1).sum(axis=0)
    assert np.array_equal(answers[:, 0], answers[:, 2]) and alarms[1] > alarms[2] > alarms[3] > 0
    mlptool.export(fixed, tmp_path / "py", target="micropython", core="portable")
    answer = "[model.predict(row)] + [model.decide(percent) for percent in (50, 100, 200)]"
    script = f"import model\nprint([{answer} for row in {inputs.tolist()}])"
    assert on_unix(tmp_path / "py", script) == answers.tolist()
