"""The steps of docs/internals/architecture.md, taken for new stages, networks, an activation and a board."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from debian_gcc import gcc

import mlptool
from mlptool.emulation.worst_case import worst_case
from mlptool_export.cores.on_chip import cycles_on_chip
from mlptool_export.cores.plan import plan
from mlptool_export.emit.folder import load_export
from mlptool_export.quantize import quantizer
from mlptool_export.quantize.comparison import compare
from mlptool_export.quantize.error_bound import error_bound
from mlptool_firmware.boards import BOARDS
from mlptool_trainer.features.composition import FeatureStage, SlidingStage
from mlptool_trainer.features.encoding import Encoding
from mlptool_trainer.features.stage import INT16_RANGE
from mlptool_trainer.features.stages.average import AverageStage
from mlptool_trainer.features.stages.raw import RawStage
from mlptool_trainer.model.activations import ACTIVATIONS, Activation, ActivationKind, Shape
from mlptool_trainer.model.sample_format import SampleFormat
from support import streams, toy_stage
from support.board_jobs import random_fixed, random_inputs
from support.feature_models import STRICT, check_in_micropython, check_on_core, hard_signals, signals
from support.kernel_variants import random_layer
from support.micropython_runs import on_unix
from support.random_models import EMULATED, IN_QEMU, random_model
from support.sizes import check_sizes


@pytest.fixture
def toy_files(tmp_path, monkeypatch):
    toy_stage.add_toy_files(monkeypatch, tmp_path / "runtime")


@pytest.fixture
def staged(toy_files):
    return toy_stage.with_toy_stages(random_fixed((9, 7, 6, 4), inputs="counts"), [0, 2, 3])


def test_a_new_stage_is_saved_hashed_flashed_tested_and_timed(staged):
    assert staged.fingerprint != replace(staged, stages=staged.layers).fingerprint
    mlptool.export(staged, "build")
    assert [stage.kind for stage in load_export("build").fixed.stages] == [stage.kind for stage in staged.stages]
    np.savez("samples.npz", x=random_inputs(staged, 8), y=np.zeros(12, int))
    mlptool.flash()
    assert mlptool.test("build", "samples.npz").mismatches == mlptool.bench().mismatches == 0


def test_a_new_stage_runs_in_micropython(staged, tmp_path):
    mlptool.export(staged, "board", target="micropython")
    inputs = random_inputs(staged, 8)
    script = f"import model\nprint([[model.predict(row)] + list(model.scores) for row in {inputs.tolist()}])"
    expected = [[scores.argmax(), *scores] for scores in staged.run(inputs)]
    for _ in "viper", "plain":
        assert on_unix(tmp_path / "board", script) == expected
        Path("board/mlp_viper.py").unlink(missing_ok=True)


def test_stages_that_could_overflow_each_other_make_no_model():
    fixed = random_fixed((9, 7, 4), inputs="counts")
    with pytest.raises(ValueError, match="dense"):
        replace(fixed, stages=(fixed.stages[0], toy_stage.toy_stage(7, 7), fixed.stages[1]))


def layer(inputs, outputs, bits=16, takes="unsigned"):
    """A ReLU layer whose outputs another can take."""
    dense = random_layer(inputs, outputs, bits, takes, "long")
    zeros = {"zero_shares": None, "zero_share": 0.5 if takes == "unsigned" else 0.0}
    return replace(dense, low=0, high=4095, shift=dense.shift + 1, bias=dense.bias // 64, **zeros)


def of_windows(stages, window, channels, step):
    fixed = random_fixed((window * channels, stages[-1].outputs), inputs="counts")
    model = replace(fixed.model, sample_format=SampleFormat(window=window, step=step))
    return replace(fixed, model=model, encoding=Encoding.unchanged(channels, *INT16_RANGE), stages=tuple(stages))


def time_delay_network(step=12):
    """Three layers slide along 61 readings. Their mean and they themselves then go into a last layer."""
    first = SlidingStage(layer(5 * 3, 21, takes="clamped"), window=61, channels=3, hop=2)
    second = SlidingStage(layer(4 * 21, 19, bits=8), first.frames, channels=21, hop=3)
    third = SlidingStage(layer(3 * 19, 17), second.frames, channels=19, hop=2)
    branches = AverageStage.over(third.frames, 17), RawStage(third.outputs)
    pooled = FeatureStage(branches, layer(17 + third.outputs, 9, takes="clamped"))
    return of_windows([first, second, third, pooled, layer(9, 4)], 61, 3, step)


def network_with_state():
    """One stage with state runs on each frame, and another on each answer."""
    frames = SlidingStage(layer(4 * 2, 6, takes="clamped"), window=20, channels=2, hop=2)
    peaks = SlidingStage(toy_stage.PeakStage(6, 2), frames.frames, channels=6, hop=1)
    return of_windows([frames, peaks, layer(peaks.outputs, 3, takes="clamped"), toy_stage.PeakStage(3, 4)], 20, 2, 6)


STREAMS = {
    "time-delay": time_delay_network,
    "time-delay with gaps": lambda: time_delay_network(step=72),
    "state": network_with_state,
    "state alone": lambda: of_windows([toy_stage.PeakStage(6, 1)], 3, 2, 2),
}


def readings_for(fixed, steps=5):
    stream = fixed.stream
    return signals(steps, stream.window + stream.step, stream.channels).reshape(-1, stream.channels)


@pytest.mark.parametrize("step", [12, 72])
def test_a_stream_of_time_delay_layers_answers_as_its_stages_do_on_each_window(step):
    fixed = time_delay_network(step)
    readings = readings_for(fixed)
    values = windows = np.array([readings[end - 61 : end].ravel() for end in range(61, len(readings) + 1, step)])
    for stage in fixed.stages:
        values = stage.run(values)
    assert len(np.unique(values, axis=0)) > len(values) / 2
    np.testing.assert_array_equal(fixed.run(windows), values)
    np.testing.assert_array_equal(fixed.run_stream(readings), values)


@pytest.mark.parametrize("core", [*EMULATED, *IN_QEMU])
def test_time_delay_layers_run_on_the_tuned_kernels_once_at_each_position(core, tmp_path):
    fixed = time_delay_network()
    planned, samples = plan(fixed, core), hard_signals(61, 3)[-3:]
    assert all(each.dense.kernel.in_assembly for each in planned.operations[1:3])
    window = check_on_core(fixed, samples, core, tmp_path)
    first, later = (streams.check_stream_on_core(fixed, samples[-1], more, core, tmp_path) for more in (0, 2))
    assert (later.cycles[0] - first.cycles[0]) / 2 < window.cycles[-1] / 2  # a step is a fifth of the window

    check_sizes(window, fixed, core)
    check_sizes(later, fixed, core, of_stream=True)
    assert cycles_on_chip(fixed, core) == pytest.approx(window.cycles.mean(), rel=0.3)
    assert core in IN_QEMU or window.cycles.max() <= worst_case(fixed, core, tmp_path, [*STRICT, "-O2"], gcc).cycles


def test_state_lasts_through_a_stream_and_begins_afresh_with_each_sample():
    fixed = STREAMS["state alone"]()
    readings = np.array([[64, 0], *[[0, 0]] * 6], np.int16)
    assert fixed.run_stream(readings)[:, 0].tolist() == [64, 32, 16]
    assert fixed.run(np.array([readings[:3].ravel(), readings[2:5].ravel()]))[:, 0].tolist() == [64, 0]


@pytest.mark.usefixtures("toy_files")
@pytest.mark.parametrize("name", STREAMS)
def test_c_and_micropython_follow_the_program_for_samples_and_streams(name, tmp_path):
    mlptool.export(STREAMS[name](), "build")
    fixed = load_export("build").fixed
    readings, samples = readings_for(fixed), hard_signals(fixed.stream.window, fixed.stream.channels)[-4:]
    check_on_core(fixed, samples, "m0plus", tmp_path / "core")
    check_in_micropython(fixed, samples, tmp_path / "samples")
    streams.check_stream_under_sanitizers(fixed, readings, tmp_path / "c")
    streams.check_stream_in_micropython(fixed, readings, tmp_path / "stream")


def test_an_export_does_not_depend_on_the_quantizer_afterwards(monkeypatch):
    fixed = random_fixed((20, 9, 3), "q4", "tanh", "real")
    mlptool.export(fixed, "build")
    monkeypatch.setattr(quantizer, "_fixed_layer", None)
    loaded, inputs = load_export("build").fixed, random_inputs(fixed, 20)
    assert np.array_equal(loaded.run(inputs), fixed.run(inputs)) and loaded.fingerprint == fixed.fingerprint
    assert mlptool.flash().answers_as == "virtual-m0"


def test_a_new_activation_is_one_row(monkeypatch):
    with pytest.raises(mlptool.MlptoolError, match="asinh"):
        Activation("asinh")
    row = ActivationKind(
        Shape.CURVED,
        function=lambda f, u, out: np.arcsinh(u, out),
        slope=lambda f, u, y, out: np.divide(1, np.hypot(u, 1), out),
        steepest=lambda f: 1.0,
        flat_beyond=lambda f: math.inf,
        target_range=lambda f: None,
    )
    monkeypatch.setitem(ACTIVATIONS, "asinh", row)
    untrained, x = random_model([6, 12, 3], "real", "asinh")
    y = x[:, :3].argmax(axis=1)
    mlptool.train(x, y, resume=untrained, epochs=200).save("model.npz")
    fixed = mlptool.quantize(mlptool.load("model.npz"))
    comparison = compare(fixed, x, y)
    assert comparison.fixed_accuracy > 0.9 and comparison.worst_error < 0.01 * comparison.span
    assert (comparison.worst_errors < error_bound(fixed).values).all()
    mlptool.export(fixed, "build")
    assert mlptool.bench().mismatches == 0


def test_a_new_board_is_one_row(monkeypatch):
    monkeypatch.setitem(BOARDS, "slow-m4", replace(BOARDS["virtual-m4"], name="slow-m4", clock_hz=8_000_000))
    mlptool.export(random_fixed((9, 7, 4)), "build")
    assert mlptool.flash(board="slow-m4").answers_as == "slow-m4"
    slow, fast = (mlptool.bench(board=name).mean_microseconds for name in ("slow-m4", "virtual-m4"))
    assert slow == pytest.approx(10 * fast)


def test_an_export_for_one_core_serves_that_cores_boards_only():
    random_fixed((9, 7, 4)).model.save("model.npz")
    assert list(mlptool.export_file(core="m4").cores) == ["m4"]
    assert mlptool.flash(board="virtual-m4").answers_as == "virtual-m4"
    with pytest.raises(mlptool.MlptoolError, match="--core m0plus"):
        mlptool.flash(board="virtual-m0")
    mlptool.export_file(core="portable")
    assert not list(Path("build").glob("*.S")) and mlptool.flash(board="virtual-m0").answers_as == "virtual-m0"
