"""`mlp_encode` gives the host's codes for any reading."""

import ctypes
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mlptool
from mlptool_export.emit import c_text
from mlptool_export.emit.c_runtime import amalgamate
from mlptool_export.emit.c_source import c_files, write_sources
from mlptool_trainer.features.encoding import Encoding
from support.avr_programs import ARDUINO_FLAGS, run_on_mega
from support.random_models import random_model

WRAPPER = """#include "mlp_float.h"
int32_t encode(float raw, float centre, float double_gain, int32_t low, int32_t high) {
    return mlp_encode(raw, centre, double_gain, low, high);
}
"""
BUILDS = [
    ["gcc", "-O0"],
    ["gcc", "-O3", "-march=native", "-ffp-contract=fast"],
    ["clang", "-O2", "-march=native", "-ffp-contract=fast"],
]
RANGES = [(0, 1), (0, 255), (-128, 127), (-4096, 4095), (-32768, 32767)]


@pytest.fixture(scope="module", params=BUILDS, ids=" ".join)
def encode(request, tmp_path_factory):
    folder = write_sources(tmp_path_factory.mktemp("encode"), {"encode.c": amalgamate(WRAPPER)})
    subprocess.run([*request.param, "-shared", "-fPIC", "encode.c", "-o", "encode.so"], cwd=folder, check=True)
    function = ctypes.CDLL(folder / "encode.so").encode
    function.argtypes = [ctypes.c_float] * 3 + [ctypes.c_int32] * 2
    return function


def readings_around(codes, centre, gain):
    """At and beside the points where rounding changes. They are doubles, as readings on the desktop are."""
    edges = centre.astype(float) + (codes + 0.5) / gain.astype(float)
    return np.array([edges, *(np.nextafter(edges.astype("f4"), np.float32(end)) for end in (-np.inf, np.inf))])


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    centre=st.floats(-(2.0**60), 2.0**60, width=32) | st.integers(-(10**10), 10**10),
    gain=st.builds(lambda size, power: size * 2.0**power, st.floats(1, 2), st.integers(-50, 50)),
    limits=st.sampled_from(RANGES),
    code=st.integers(-33000, 33000) | st.integers(-130, 260),
    anything=st.floats(allow_nan=False, width=32),
)
def test_any_reading(encode, centre, gain, limits, code, anything):
    encoding = Encoding(np.dtype("i2"), *limits, np.float32([centre]), np.float32([gain]))
    raw = np.vstack([readings_around(code, encoding.centre, encoding.gain), [anything]])
    in_c = [encode(reading, encoding.centre[0], 2 * encoding.gain[0], *limits) for reading in raw[:, 0]]
    assert in_c == list(encoding.encode(raw)[:, 0])


@pytest.mark.parametrize("flags", [ARDUINO_FLAGS, ["-O2", "-ffast-math"]], ids=["arduino", "fast-math"])
def test_an_exported_encoding_on_an_avr(flags, tmp_path):
    random, count = np.random.default_rng(0), 60
    centre = np.float32(random.choice([-1, 1], count) * 10 ** random.uniform(-8, 10, count))
    gain = np.float32(10 ** random.uniform(2, 9, count) / np.abs(centre))
    fixed = mlptool.quantize(random_model([count, 2], "real")[0])
    fixed = replace(fixed, encoding=replace(fixed.encoding, centre=centre, gain=gain))
    codes = random.integers(fixed.encoding.low - 9, fixed.encoding.high + 9, (12, count))
    far = np.repeat([[0], [1e-42], [3e38], [-3e38]], count, axis=1)
    raw = np.vstack([*readings_around(codes, centre, gain), far])
    write_sources(tmp_path, c_files(fixed, "model"))
    declarations = f'#include "model.h"\nstatic const float readings[] PROGMEM = {{{c_text.floats(raw.ravel())}}};'
    body = f"""for (int row = 0; row < {len(raw)}; row++) {{
        float raw[MODEL_INPUTS];
        model_input_t input[MODEL_INPUTS];
        memcpy_P(raw, readings + row * MODEL_INPUTS, sizeof raw);
        model_encode(raw, input);
        for (int k = 0; k < MODEL_INPUTS; k++) put(input[k]);
    }}"""
    np.testing.assert_array_equal(run_on_mega(tmp_path, declarations, body, flags), fixed.encode(raw).ravel())
