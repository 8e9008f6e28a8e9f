"""Pushing readings through an export's stream, wherever it must be exact."""

import numpy as np
from debian_gcc import gcc

import mlptool
from mlptool.emulation.measure import measure
from mlptool_export.emit.c_source import c_files, write_sources
from support.feature_models import STRICT, run_under_sanitizers
from support.micropython_runs import on_unix

# Both give for each answer its scores, its class and the readings taken by then.
IN_C = """
#include <stdio.h>
#include <stdlib.h>
#include "model.h"
int main(void) {
    model_stream_t *stream = malloc(sizeof *stream);
    model_input_t reading[MODEL_CHANNELS];
    int16_t reply[MODEL_OUTPUTS + 2];
    model_start(stream);
    for (int16_t count = 1; fread(reading, sizeof reading, 1, stdin); count++) {
        reply[MODEL_OUTPUTS] = (int16_t)model_push(stream, reading, reply);
        reply[MODEL_OUTPUTS + 1] = count;
        if (reply[MODEL_OUTPUTS] >= 0) fwrite(reply, sizeof reply, 1, stdout);
    }
    free(stream);
    return sizeof *stream > %d;
}
"""
IN_MICROPYTHON = """
import micropython, model
def push(stream, reading):
    micropython.heap_lock()
    best = stream.push(reading)
    micropython.heap_unlock()
    return best
stream, answers = model.start(), []
for count, reading in enumerate(%s):
    best = push(stream, reading)
    if best >= 0:
        answers.append(list(model.scores) + [best, count + 1])
        model.predict([1] * len(model.input))  # which must not disturb the stream
print(answers)
"""


def expected_answers(fixed, readings):
    scores = fixed.run_stream(readings)
    ends = fixed.stream.window + fixed.stream.step * np.arange(len(scores))
    return np.column_stack([scores, scores.argmax(axis=1), ends])


def check_stream_under_sanitizers(fixed, readings, folder):
    output = run_under_sanitizers(fixed, folder, IN_C % fixed.stream.state_bytes, readings.tobytes())
    answers = expected_answers(fixed, readings)
    np.testing.assert_array_equal(np.frombuffer(output, "<i2").reshape(answers.shape), answers)


def check_stream_in_micropython(fixed, readings, folder):
    """On the viper and the plain path, with the heap locked."""
    mlptool.export(fixed, folder, target="micropython", core="portable")
    for _ in "viper", "plain":
        assert on_unix(folder, IN_MICROPYTHON % readings.tolist()) == expected_answers(fixed, readings).tolist()
        (folder / "mlp_viper.py").unlink(missing_ok=True)


def check_stream_on_core(fixed, sample, more_steps, core, folder):
    """The timed stream takes the sample, and then begins it again. Returns the measurement."""
    stream, flags = fixed.stream, ["-O2", *STRICT, f"-DMORE_STEPS={more_steps}"]
    result = measure(core, write_sources(folder, c_files(fixed, "model")), sample[None], fixed.output_count, flags, gcc)
    readings = np.resize(sample, (stream.window + more_steps * stream.step, stream.channels))
    np.testing.assert_array_equal(result.replies[0], expected_answers(fixed, readings)[-1, :-1])
    return result
