"""Untrained models with a front end, and running a model or one stage wherever it must be exact."""

import subprocess
from dataclasses import replace

import numpy as np
from debian_gcc import gcc

import mlptool
from mlptool.emulation.measure import measure
from mlptool_export.emit.c_source import c_files, write_sources
from mlptool_export.program.fixed_model import FixedModel
from mlptool_trainer.features.encoding import Encoding
from mlptool_trainer.features.front_end import FrontEnd
from mlptool_trainer.features.stage import INT16_RANGE
from mlptool_trainer.model.sample_format import SampleFormat
from support.micropython_runs import on_unix
from support.random_models import expected_replies, random_model

STRICT = ("-Wall", "-Wextra", "-Werror")
PIPE = """
#include <stdio.h>
#include "model.h"
int main(void) {
    static model_input_t input[MODEL_INPUTS];
    static int16_t reply[MODEL_OUTPUTS + 1];
    while (fread(input, sizeof input, 1, stdin)) {
        reply[MODEL_OUTPUTS] = (int16_t)model_predict(input, reply);
        fwrite(reply, sizeof reply, 1, stdout);
    }
    return 0;
}
"""
LOCKED = """
import micropython, model
def score(row):
    micropython.heap_lock()
    best = model.predict(row)
    micropython.heap_unlock()
    return list(model.scores) + [best]
"""


def signals(count, window, channels, seed=0):
    """Tones in noise, of many levels and offsets, as int16."""
    random = np.random.default_rng(seed)
    phase = np.arange(window)[:, None] * random.uniform(0.05, 3, (count, 1, channels))
    level, offset = 10 ** random.uniform(1, 3.9, (count, 1, 1)), random.normal(0, 2000, (count, 1, channels))
    x = level * (np.sin(phase) + random.normal(0, 0.3, phase.shape)) + offset
    return np.clip(x, *INT16_RANGE).astype(np.int16).reshape(count, -1)


def hard_signals(window, channels=1):
    """Silence, constants, full-scale square waves, an impulse, random input, and usual signals."""
    random, (low, high), time = np.random.default_rng(0), INT16_RANGE, np.arange(window)
    rows = [0 * time, 0 * time + low, 0 * time + high, np.where(time == window // 3, low, high)]
    rows += [np.where(time // half % 2, low, high) for half in (1, 2, 5, max(window // 2, 1))]
    alike = np.repeat(rows, channels, axis=1)
    noise = [random.integers(low, high + 1, window * channels), random.choice([low, high], window * channels)]
    return np.vstack([alike, *noise, random.integers(-3, 4, window * channels), signals(3, window, channels)]).astype(
        "i2"
    )


def feature_model(branches, window, channels, step=None, hidden=(8,), outputs=3, form="q15"):
    x = signals(60, window, channels)
    front_end = FrontEnd.fitted(x, channels, tuple(branches), ("test",), "features for a test")
    features = front_end.run(x)
    network, _ = random_model([features.shape[1], *hidden, outputs], "counts")
    model = replace(
        network,
        front_end=front_end,
        input_scale=np.full(features.shape[1], 1 / 128),
        input_offset=np.zeros(features.shape[1]),
        input_low=features.min(axis=0).astype(float),
        input_high=features.max(axis=0).astype(float),
        sample_format=SampleFormat(window=window, step=step or window),
    )
    return mlptool.quantize(model.measured_on(x), form)


def stage_model(stage):
    """An integer model whose scores are the stage's outputs, so that every bit of them shows."""
    model, _ = random_model([1, stage.outputs], "counts", labels=False)
    encoding, ones = Encoding.unchanged(stage.inputs, *INT16_RANGE), np.ones(stage.outputs)
    return FixedModel(model, mlptool.quantize(model).format, encoding, (stage,), model.task, ones, 0 * ones)


def check_on_core(fixed, inputs, core, folder, flags=("-O2",), compiler=gcc):
    """Returns the measurement."""
    write_sources(folder, c_files(fixed, "model"))
    result = measure(core, folder, inputs, fixed.output_count, [*STRICT, *flags], compiler)
    np.testing.assert_array_equal(result.replies, expected_replies(fixed, inputs))
    return result


def run_under_sanitizers(fixed, folder, main, data, compiler="gcc"):
    write_sources(folder, c_files(fixed, "model") | {"main.c": main})
    # Unoptimized, it builds several times as fast and the sanitizers see every access. Builds for the cores optimize.
    flags = ["-std=c99", "-pedantic", *STRICT, "-O0", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    subprocess.run([compiler, *flags, *folder.glob("*.c"), "-o", folder / "main"], check=True)
    return subprocess.run([folder / "main"], input=data, stdout=subprocess.PIPE, check=True).stdout


def check_under_sanitizers(fixed, inputs, folder, compiler="gcc"):
    replies = np.frombuffer(run_under_sanitizers(fixed, folder, PIPE, inputs.tobytes(), compiler), "<i2")
    np.testing.assert_array_equal(replies.reshape(len(inputs), -1), expected_replies(fixed, inputs))


def check_in_micropython(fixed, inputs, folder):
    """On the viper and the plain path, with the heap locked."""
    mlptool.export(fixed, folder, target="micropython", core="portable")  # no Thumb images, which take time to build
    for path in "viper", "plain":
        script = f"{LOCKED}print([model.path] + [score(row) for row in {inputs.tolist()}])"
        assert on_unix(folder, script, heap="16M") == [path, *expected_replies(fixed, inputs).tolist()]
        (folder / "mlp_viper.py").unlink(missing_ok=True)
