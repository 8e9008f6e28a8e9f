"""Features side by side and frame by frame, as a whole window and as a stream."""

from dataclasses import replace

import numpy as np
import pytest
from debian_gcc import gcc
from unicorn import UC_ARCH_ARM, UC_MODE_THUMB, Uc, arm_const

import mlptool
from mlptool.emulation.measure import measure
from mlptool.emulation.worst_case import worst_case
from mlptool_export.emit.folder import load_export
from mlptool_export.quantize.comparison import compare
from mlptool_export.quantize.error_bound import error_bound
from mlptool_export.toolchain.tools import compile_c
from mlptool_trainer.features.composition import FramedStage, frame_count
from mlptool_trainer.features.stages.average import AverageStage
from mlptool_trainer.features.stages.raw import RawStage
from mlptool_trainer.model.sample_format import SampleFormat
from support import feature_models, streams
from support.feature_models import STRICT, feature_model, hard_signals, signals
from support.micropython_runs import thumb_image
from support.random_models import EMULATED, expected_replies, random_model
from support.sizes import check_sizes


def framed(window, channels, frame, hop):
    per_frame = RawStage(frame * channels)
    return FramedStage(
        per_frame, AverageStage.over(frame_count(window, frame, hop), per_frame.outputs), window, channels, hop
    )


def raw_windows(window, channels, step, kind):
    model, _ = random_model([window * channels, 5, 3], kind)
    alike = {
        "input_low": model.input_low * 0 + model.input_low.min(),
        "input_high": model.input_high * 0 + model.input_high.max(),
    }
    return mlptool.quantize(replace(model, **alike, sample_format=SampleFormat(window=window, step=step)))


MODELS = {
    "long": lambda: feature_model([framed(400, 1, 8, 20)], 400, 1, step=40),
    "overlapping": lambda: feature_model([framed(50, 3, 8, 4)], 50, 3, step=13, form="q7"),
    "one frame": lambda: feature_model([framed(16, 2, 16, 5)], 16, 2, step=5, hidden=()),
    "side by side": lambda: feature_model([framed(20, 2, 4, 3), RawStage(40), framed(20, 2, 9, 3)], 20, 2, step=6),
    "gaps": lambda: feature_model([framed(12, 1, 4, 2)], 12, 1, step=30),
    "no frames": lambda: feature_model([RawStage(21)], 7, 3, step=2),
    "no features": lambda: raw_windows(9, 2, 4, "real"),
    "bytes with gaps": lambda: raw_windows(8, 2, 11, "pixels"),
}


@pytest.fixture(params=MODELS)
def fixed(request):
    return MODELS[request.param]()


def samples_for(fixed):
    return hard_signals(fixed.stream.window, fixed.stream.channels).astype(fixed.input_dtype)


def signal_and_answers(fixed):
    """Readings, and for each answer its scores, its class and the readings taken by then."""
    stream = fixed.stream
    readings = (
        signals(4, stream.window + stream.step, stream.channels).reshape(-1, stream.channels).astype(fixed.input_dtype)
    )
    ends = np.arange(stream.window, len(readings) + 1, stream.step)
    windows = np.array([readings[end - stream.window : end].ravel() for end in ends])
    return readings, np.column_stack([expected_replies(fixed, windows), ends])


@pytest.mark.parametrize("core", EMULATED)
@pytest.mark.parametrize("name", ["long", "side by side", "no frames"])
def test_a_window_is_exact_and_within_its_bounds_on_every_core(name, core, tmp_path):
    fixed = MODELS[name]()
    compiler = compile_c if name == "long" else gcc
    result = feature_models.check_on_core(fixed, samples_for(fixed), core, tmp_path, compiler=compiler)
    worst = worst_case(fixed, core, tmp_path, [*STRICT, "-O2"], compiler)
    check_sizes(replace(result, ram_bytes=max(result.ram_bytes, worst.ram_bytes)), fixed, core)
    assert result.cycles.max() <= worst.cycles


@pytest.mark.parametrize("name", ["long", "side by side"])
def test_a_window_at_an_odd_address(name, tmp_path):
    fixed = MODELS[name]()
    assert fixed.stream.saves_memory == (name == "long")
    inputs = samples_for(fixed)
    feature_models.check_on_core(fixed, inputs[:1], "m0plus", tmp_path)
    result = measure("m0plus", tmp_path, inputs, fixed.output_count, ["-O2"], gcc, odd_address=True)
    np.testing.assert_array_equal(result.replies, expected_replies(fixed, inputs))


def test_a_stream_answers_at_every_step_as_predict_does(fixed, tmp_path):
    readings, answers = signal_and_answers(fixed)
    np.testing.assert_array_equal(streams.expected_answers(fixed, readings), answers)
    streams.check_stream_under_sanitizers(fixed, readings, tmp_path)


def test_micropython_takes_windows_and_streams_without_allocating(fixed, tmp_path):
    feature_models.check_in_micropython(fixed, samples_for(fixed), tmp_path / "windows")
    streams.check_stream_in_micropython(fixed, signal_and_answers(fixed)[0], tmp_path)


def test_a_thumb_image_streams(tmp_path):
    fixed = MODELS["overlapping"]()
    mlptool.export(fixed, tmp_path, target="micropython", core="m0plus")
    image, reading, scores, stream, end = 0x20003450, 0x20000000, 0x20000100, 0x20001000, 0x20002000
    cpu = Uc(UC_ARCH_ARM, UC_MODE_THUMB)
    cpu.mem_map(0x20000000, 0x10000)
    cpu.mem_write(image, thumb_image(tmp_path, "m0plus"))

    def call(*arguments):
        for register, value in zip(("R0", "R1", "R2", "SP", "LR"), (*arguments, 0x20010000, end | 1), strict=True):
            cpu.reg_write(getattr(arm_const, f"UC_ARM_REG_{register}"), value)
        cpu.emu_start(image | 1, end)
        return cpu.reg_read(arm_const.UC_ARM_REG_R0)

    readings, answers = signal_and_answers(fixed)
    call(0, scores, stream)
    heard = []
    cpu.mem_write(stream, (2).to_bytes(4, "little"))  # readings in a block
    for count in range(2, len(readings) + 1, 2):
        cpu.mem_write(reading, readings[count - 2 : count].tobytes())
        if (best := call(reading, scores, stream)) < fixed.output_count:
            heard.append([*np.frombuffer(cpu.mem_read(scores, 2 * fixed.output_count), "<i2"), best, count])
    assert heard == answers.tolist()


def test_features_are_saved_whole_and_the_float_model_sees_the_same_integers(tmp_path):
    fixed = MODELS["side by side"]()
    fixed.model.save(tmp_path / "model.npz")
    model, x = mlptool.load(tmp_path / "model.npz"), signals(30, 20, 2)
    assert model.is_same_as(fixed.model) and np.array_equal(model.outputs(x), fixed.model.outputs(x))
    assert np.array_equal(model.network_inputs(x), fixed.program.run(x)[fixed.program.handed_on[0]])
    mlptool.export(mlptool.quantize(model), tmp_path / "build")
    assert load_export(tmp_path / "build").fixed.fingerprint == fixed.fingerprint
    comparison = compare(fixed, x, None)
    assert comparison.worst_error < min(0.002 * comparison.span, error_bound(fixed).values.max())
