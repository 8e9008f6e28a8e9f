"""The exported folder on the host's own compilers."""

import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import mlptool
from mlptool_export.emit.c_source import c_files
from mlptool_trainer.model.task import Classification
from support.feature_models import check_on_core, hard_signals
from support.knowing import blobs
from support.random_models import any_model, expected_replies, hard_inputs, random_model

STRICT = ["-Wall", "-Wextra", "-Werror", "-pedantic"]
SANITIZED = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
PIPE = """
#include <stdio.h>
#include "model.h"
int main(void) {
    %s
    return 0;
}
"""
PREDICT = """model_input_t input[MODEL_INPUTS];
    int16_t scores[MODEL_OUTPUTS];
    while (fread(input, sizeof input, 1, stdin)) {
        const int16_t best = (int16_t)model_predict(input, scores);
        fwrite(scores, sizeof scores, 1, stdout);
        fwrite(&best, sizeof best, 1, stdout);
    }"""
FLOATS = """float raw[MODEL_INPUTS], out[3][MODEL_INPUTS + MODEL_OUTPUTS] = {{0}};
    model_input_t input[MODEL_INPUTS];
    int16_t scores[MODEL_OUTPUTS];
    while (fread(raw, sizeof raw, 1, stdin)) {
        model_encode(raw, input);
        for (int k = 0; k < MODEL_INPUTS; k++) out[0][k] = input[k];
        model_predict(input, scores);
        model_decode(scores, out[1]);
        model_probabilities(scores, out[2]);
        fwrite(out, sizeof out, 1, stdout);
    }"""


def run(fixed, folder, body, data=b"", compiler="gcc", flags=("-O1", *SANITIZED)):
    mlptool.export(fixed, folder)
    (folder / "main.c").write_text(PIPE % body)
    sources = [*folder.glob("*.c"), *folder.glob("*.S")]
    subprocess.run([compiler, "-std=c99", *STRICT, *flags, *sources, "-o", folder / "main"], check=True)
    return subprocess.run([folder / "main"], input=data, stdout=subprocess.PIPE, check=True).stdout


def check(fixed, x, folder, **how):
    inputs = hard_inputs(fixed, x)
    replies = np.frombuffer(run(fixed, folder, PREDICT, inputs.tobytes(), **how), "<i2")
    np.testing.assert_array_equal(replies.reshape(len(inputs), -1), expected_replies(fixed, inputs))


@pytest.mark.parametrize("seed", range(100, 115))
def test_the_portable_kernel_under_sanitizers(seed, tmp_path):
    model, x = any_model(seed)
    fixed = mlptool.quantize(model, ["q15", "q7", "q4"][seed % 3])
    check(fixed, x, tmp_path, compiler=["gcc", "clang"][seed % 2], flags=["-O0", *SANITIZED])


@pytest.mark.parametrize("kind", ["pixels", "real"])
def test_4096_inputs_under_sanitizers(kind, tmp_path):
    model, x = random_model([4096, 5], kind)
    check(mlptool.quantize(model), x, tmp_path)


@pytest.mark.parametrize(("kind", "softmax"), [("real", True), ("pixels", False)])
def test_the_float_helpers_agree_with_the_desktop(kind, softmax, tmp_path):
    model, x = random_model([9, 12, 4], kind)
    fixed = mlptool.quantize(replace(model, task=replace(model.task, softmax=softmax)))
    raw = np.vstack([x, x[:20] + 0.5, -x[:5].astype(float), np.full((1, 9), 1e30), np.full((1, 9), -1e30)]).astype("f4")
    output = run(fixed, tmp_path, FLOATS, raw.tobytes(), flags=["-O2", "-march=native", "-ffp-contract=fast"])
    got = np.frombuffer(output, "f4").reshape(len(raw), 3, -1)
    decoded = fixed.decode(fixed.run(fixed.encode(raw)))
    np.testing.assert_array_equal(got[:, 0, :9], fixed.encode(raw))
    np.testing.assert_allclose(got[:, 1, :4], decoded, atol=1e-4)
    np.testing.assert_allclose(got[:, 2, :4], fixed.model.probabilities(decoded), atol=1e-4)


def test_labels_stay_text(tmp_path):
    labels = ['say "hi"', "*/ int x; /*", "??/", "two\nlines", "数字7", "back\\", "$name %s"]
    model, _ = random_model([3, len(labels)])
    body = 'for (int k = 0; k < MODEL_OUTPUTS; k++) printf("%s|", model_label(k));'
    assert (
        run(mlptool.quantize(replace(model, task=Classification(np.array(labels)))), tmp_path, body)
        .decode()
        .split("|")[:-1]
        == labels
    )


def test_two_models_from_c_and_cpp_with_no_library(tmp_path):
    model, x = random_model([12, 9, 3], "pixels", "tanh")
    models = {"class": mlptool.quantize(model, "q15"), "exp": mlptool.quantize(model, "q4")}
    for name, fixed in models.items():
        mlptool.export(fixed, tmp_path, name)
    includes = '#include "class.h"\n#include "exp.h"\n' * 2
    (tmp_path / "from_c.c").write_text(
        includes + "int from_c(const exp_input_t *in, int16_t *out) { return exp_predict(in, out); }\n"
    )
    (tmp_path / "app.cpp").write_text(
        f"""{includes}#include <cstdio>
extern "C" int from_c(const exp_input_t *, int16_t *);
int main() {{
    const class_input_t input[] = {{{", ".join(map(str, x[0]))}}};
    int16_t a[CLASS_OUTPUTS], b[EXP_OUTPUTS];
    class_predict(input, a);
    from_c(input, b);
    std::printf("%d %d", a[0], b[0]);
}}
"""
    )
    subprocess.run(["gcc", "-std=c99", "-O2", *STRICT, "-c", *tmp_path.glob("*.[cS]")], cwd=tmp_path, check=True)
    subprocess.run(["g++", *STRICT, "app.cpp", *tmp_path.glob("*.o"), "-o", "app"], cwd=tmp_path, check=True)
    assert subprocess.check_output([tmp_path / "app"], text=True) == " ".join(
        str(f.run(x[0])[0]) for f in models.values()
    )
    symbols = subprocess.check_output(["nm", tmp_path / "class.o"], text=True)
    assert {line.split()[-2] for line in symbols.splitlines()} <= set("TtRr")  # no library call, no variable


def test_an_export_holds_only_what_its_model_uses():
    x, y = blobs()
    network = c_files(mlptool.quantize(random_model([64, 32, 10])[0]), "model")
    anomalies = c_files(mlptool.quantize(mlptool.train(x[y == 0], task="anomaly")), "model")
    assert set(network) == set(anomalies) == {"model.h", "model.c", "model_weights.h", "model_kernels.S"}
    for files, stages in (network, {"dense"}), (anomalies, {"distance"}):
        text = "".join(files.values())
        assert {
            kind for kind in (*stages, "dense", "distance", "fft", "strokes") if f"MLP_{kind.upper()}_H" in text
        } == stages
        assert files["model.c"].count("int model_predict(") == 1


def test_statistics_of_two_channels_beside_a_spectrum_compile_without_a_warning(tmp_path):
    fixed = mlptool.quantize(mlptool.load(Path(__file__).parents[1] / "training" / "version-2-features.npz"))
    check_on_core(fixed, hard_signals(fixed.stream.window, fixed.stream.channels)[-1:], "m0plus", tmp_path)
