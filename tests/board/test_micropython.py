import subprocess
import sys

import numpy as np
import pytest
import serial
from unicorn import UC_ARCH_ARM, UC_MODE_THUMB, Uc, arm_const

import mlptool
from mlptool.board.devices import UsbPort
from mlptool.emulation.virtual import virtual_url
from mlptool.link import protocol
from mlptool.workflows.flash import flash
from mlptool_export.emit.folder import export, load_export
from mlptool_export.emit.micropython import RUNTIME, heap_bound, runtime_module
from mlptool_export.emit.micropython_archive import without_sections
from mlptool_export.toolchain import tools as toolchain
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.features.stages.spectrum import SpectrumStage
from mlptool_trainer.features.stages.statistics import StatisticsStage
from mlptool_trainer.model.activations import ACTIVATIONS
from support.board_jobs import model_hash, random_fixed, random_inputs, refusal, succeed
from support.emulators import micropython_board
from support.feature_models import feature_model
from support.micropython_runs import add_serial_test, microbit, on_unix, thumb_image
from support.random_models import INPUT_KINDS

FORMATS = ("q15", "q7", "q4")
# Each sample is scored with the heap locked, so any allocation fails.
LOCKED = """
def score(model, sample):
    micropython.heap_lock()
    best = model.predict(sample)
    micropython.heap_unlock()
    return [best] + list(model.scores)
"""


def scoring(fixed, inputs, kind=None):
    kind = kind or ("bytes(row)" if fixed.input_dtype == np.uint8 else "array('h', row)")
    report = f"print([model.path] + [score(model, {kind}) for row in {inputs.tolist()}])"
    return f"import micropython, model\nfrom array import array{LOCKED}{report}"


def expected(fixed, inputs):
    return [[int(scores.argmax()), *scores.tolist()] for scores in fixed.run(inputs)]


@pytest.fixture
def no_compiler(monkeypatch):
    monkeypatch.setattr(toolchain, "find_spec", lambda _: None)


@pytest.mark.usefixtures("no_compiler")
@pytest.mark.parametrize("form", FORMATS)
def test_viper_and_plain_give_the_reference_integers_without_allocating(tmp_path, form):
    random, with_gains = np.random.default_rng(0), 0
    for number, activation in enumerate(ACTIVATIONS):
        for kind in INPUT_KINDS:
            sizes = (int(random.integers(16, 40)), *map(int, random.integers(1, 14, random.integers(2, 4))))
            fixed = random_fixed(sizes, form, activation, kind, seed=number)
            export(fixed, tmp_path, target="micropython")
            inputs = random_inputs(fixed, 12)
            with_gains += fixed.layers[0].gains is not None
            for path in ("viper", "plain"):
                assert on_unix(tmp_path, scoring(fixed, inputs)) == [path, *expected(fixed, inputs)], (activation, kind)
                (tmp_path / f"mlp_{path}.py").unlink()
    assert with_gains or form != "q4"


@pytest.mark.usefixtures("no_compiler")
@pytest.mark.parametrize(
    "kind", ["bytearray(row)", "array('B', row)", "array('i', row)", "row", "memoryview(bytes(row))"]
)
def test_any_sequence_is_a_sample(tmp_path, kind):
    fixed = random_fixed((20, 5, 3))
    export(fixed, tmp_path, target="micropython")
    inputs = random_inputs(fixed, 3)
    assert on_unix(tmp_path, scoring(fixed, inputs, kind=kind)) == ["viper", *expected(fixed, inputs)]
    with pytest.raises(AssertionError, match=r"\b20\b.*\b19\b"):
        on_unix(tmp_path, f"import model; from array import array; row = [0] * 19; model.predict({kind})")


@pytest.mark.usefixtures("no_compiler")
def test_two_models_in_a_folder_with_floats_and_labels(tmp_path):
    labels = ['say "hi"\n', "汉字", "a\\b'"]
    first, second = random_fixed((6, 5, 3), inputs="real", labels=labels), random_fixed((20, 2), "q4")
    export(first, tmp_path / "lib", "first", "micropython")
    export(second, tmp_path / "lib", "second", "micropython")
    raw = np.random.default_rng(0).uniform(-80, 80, (40, 6)) ** 3 / 1000
    script = f"""
import sys
sys.path.append("lib")
import first, second
def answer(raw):
    best = first.predict(first.encode(raw))
    second.predict(bytes(20))
    return list(first.input), first.LABELS[best].encode(), first.values(), first.probabilities(), list(second.scores)
print([answer(raw) for raw in {raw.tolist()}])
"""
    inputs, names, values, probabilities, others = zip(*on_unix(tmp_path, script), strict=True)
    outputs = first.decode(first.run(first.encode(raw)))
    assert np.array_equal(inputs, first.encode(raw))
    assert [name.decode() for name in names] == [labels[index] for index in outputs.argmax(axis=1)]
    assert np.allclose(values, outputs, atol=1e-4)
    assert np.allclose(probabilities, first.model.probabilities(outputs), atol=1e-4)
    assert others[-1] == second.run(np.zeros(20, np.uint8)).tolist()


def bytes_to_load(fixed, folder, path, room=32_000):
    export(fixed, folder, target="micropython")
    if path == "plain":
        (folder / "mlp_viper.py").unlink()
    script = (
        "import gc\ngc.collect()\nbefore = gc.mem_alloc()\nimport model\ngc.collect()\nprint(gc.mem_alloc() - before)"
    )
    on_unix(folder, script, heap=fixed.parameter_bytes + room)  # with room for the compiler, not for a second copy
    return on_unix(folder, script)


@pytest.mark.usefixtures("no_compiler")
@pytest.mark.parametrize("path", ["viper", "plain"])
@pytest.mark.parametrize(
    ("sizes", "form", "activation", "kind"),
    [
        ((2, 1), "q15", "relu", "real"),
        ((64, 32, 10), "q15", "relu", "pixels"),
        ((784, 64, 10), "q15", "relu", "pixels"),
        ((256, 72, 56, 10), "q4", "relu", "pixels"),
        ((4000, 8, 2), "q7", "relu", "pixels"),
        ((16, 500, 26), "q15", "relu", "pixels"),
        ((16, 100, 100, 26), "q15", "tanh", "counts"),
        ((714, 8, 2), "q15", "sigmoid", "real"),
        ((16, *[23] * 8, 4), "q7", "relu", "real"),
    ],
    ids=str,
)
def test_a_model_loads_in_its_parameters_a_sample_its_outputs_and_tables_and_4_kb(
    tmp_path, sizes, form, activation, kind, path
):
    fixed = random_fixed(sizes, form, activation, kind)
    tables = {layer.table.tobytes() for layer in fixed.layers if layer.table is not None}
    sample, outputs = sizes[0] * fixed.input_dtype.itemsize, 2 * sum(sizes[1:])
    assert heap_bound(fixed) == fixed.parameter_bytes + sample + outputs + sum(map(len, tables)) + 4096
    assert bytes_to_load(fixed, tmp_path, path) <= heap_bound(fixed)


@pytest.mark.usefixtures("no_compiler")
def test_the_bound_grows_a_little_for_a_very_deep_network(tmp_path):
    fixed = random_fixed((16, *[17] * 40, 4))
    assert bytes_to_load(fixed, tmp_path, "plain") <= heap_bound(fixed) < fixed.parameter_bytes + 12_000


@pytest.mark.usefixtures("no_compiler")
@pytest.mark.parametrize("path", ["viper", "plain"])
@pytest.mark.parametrize("hidden_layers", [0, 8])
@pytest.mark.parametrize("branches", [slice(1), slice(1, 2), slice(2)], ids=["statistics", "spectrum", "both"])
def test_a_model_with_features_loads_within_the_bound(tmp_path, branches, hidden_layers, path):
    stages = [StatisticsStage.of(16, 1), SpectrumStage.of(16, 1, 2, "even")]  # those with the largest modules
    fixed = feature_model(stages[branches], 16, 1, hidden=(4,) * hidden_layers)
    assert bytes_to_load(fixed, tmp_path, path, room=64_000) <= heap_bound(fixed)


@pytest.mark.usefixtures("no_compiler")
def test_damaged_weights_and_too_little_memory_are_refused(tmp_path):
    export(random_fixed((784, 64, 10), seed=1), tmp_path / "other", target="micropython")
    export(random_fixed((784, 64, 10)), tmp_path, target="micropython")
    with pytest.raises(AssertionError, match=r"MemoryError: .*model.bin needs 101\d\d\d bytes"):
        on_unix(tmp_path, "import model", heap="64k")
    good = (tmp_path / "model.bin").read_bytes()
    flipped = good[:-999] + bytes([good[-999] ^ 4]) + good[-998:]
    for bad in (good[:-1], good[:100], b"", good + b"\0", flipped, (tmp_path / "other" / "model.bin").read_bytes()):
        (tmp_path / "model.bin").write_bytes(bad)
        with pytest.raises(AssertionError, match=r"model\.bin"):
            on_unix(tmp_path, "import model")


@pytest.mark.parametrize("name", ["boot", "time", "machine", "lambda"])
def test_names_that_micropython_uses_are_refused(tmp_path, name):
    with pytest.raises(MlptoolError, match=name):
        export(random_fixed((4, 2)), tmp_path, name, "micropython")


@pytest.mark.usefixtures("no_compiler")
@pytest.mark.parametrize(
    ("architecture", "version"),
    [("armv6m", None), ("rv32imc", None), ("xtensawin", None), ("xtensawin", "1.23"), ("xtensa", "1.19")],
)
def test_mpy_cross_compiles_the_runtime_without_a_complaint(tmp_path, architecture, version):
    """Up to 1.25, a branch that is too long for Xtensa is only printed about, and then jumps to the wrong place."""
    export(random_fixed((4, 2)), tmp_path, target="micropython")
    command = [sys.executable, "-m", "mpy_cross", *(["--compat", version] if version else [])]
    assert not version or f"v{version}" in subprocess.check_output([*command, "--version"], text=True)
    for source in RUNTIME.glob("mlp_*.py"):
        (tmp_path / source.name).write_text(runtime_module(source.name))
    for source in tmp_path.glob("*.py"):
        if source.name != "mlp_thumb.py" or architecture == "armv6m":
            done = subprocess.run([*command, f"-march={architecture}", source], capture_output=True, check=True)
            assert done.stdout + done.stderr == b"" and source.with_suffix(".mpy").read_bytes().startswith(b"M")


@pytest.mark.usefixtures("no_compiler")
def test_encode_gives_the_hosts_codes_for_readings_with_a_large_offset(tmp_path):
    random = np.random.default_rng(0)
    x = np.array([1e7, -3e5, 1e-3]) + random.uniform(0, 1, (300, 3)) * [4, 1, 1e-8]
    fixed = mlptool.quantize(mlptool.train(x, random.integers(0, 2, 300), epochs=1))
    export(fixed, tmp_path, target="micropython")
    raw = np.vstack([x, -x[:3], x[:3] * 1e40])
    codes = on_unix(tmp_path, f"import model\nprint([list(model.encode(raw)) for raw in {raw.tolist()}])")
    assert codes == fixed.encode(raw).tolist()


def test_31_bit_integers_and_the_thumb_path_on_the_microbit(tmp_path):
    cases = zip(FORMATS, ("tanh", "relu", "sigmoid"), ("counts", "pixels", "real"), strict=True)
    with microbit() as board:
        for number, (form, activation, kind) in enumerate(cases):
            fixed = random_fixed((16, 5, 3), form, activation, kind)
            export(fixed, tmp_path, target="micropython", core="m0plus")
            inputs = random_inputs(fixed, 2)
            runtime = () if number else ("mlp_runtime.py", "mlp_thumb.py", "mlp_plain.py")
            for name in (*runtime, "model.py", "model.bin"):
                board.put(tmp_path / name)
            for path in ("thumb", "plain"):
                board.restart()
                # Its 9 kB of heap compile one module at a time, and a short script.
                board.run(f"import mlp_{path}")
                board.run("import model, micropython")
                board.run(LOCKED)
                board.run("import gc; gc.collect(); spoil = [bytearray(32) for _ in range(20)]; del spoil")
                assert board.run("print(repr(model.path))") == path
                for row, answer in zip(inputs.tolist(), expected(fixed, inputs), strict=True):
                    board.run("gc.collect()")  # or garbage splits the heap into pieces too small to parse in
                    assert board.run(f"print(score(model, {row}))") == answer
                # The plain path is taken where the image is missing, and also where the Thumb module is.
                if path == "thumb" and form == FORMATS[-1]:
                    board.restart()
                    board.run("import os; os.remove('mlp_thumb.py')")
                elif path == "thumb":
                    archive = tmp_path / "other" / "model.bin"
                    archive.parent.mkdir(exist_ok=True)
                    archive.write_bytes(without_sections((tmp_path / "model.bin").read_bytes(), ["m0plus"]))
                    board.put(archive)


@pytest.mark.parametrize("form", FORMATS)
def test_each_thumb_image_runs_at_any_address(tmp_path, form):
    fixed = random_fixed((40, 13, 9, 3), form, "tanh" if form == "q7" else "relu")
    export(fixed, tmp_path, target="micropython")
    image, sample, scores, end = 0x20003450, 0x20000001, 0x20001000, 0x20002000
    models = {
        "m0plus": arm_const.UC_CPU_ARM_CORTEX_M0,
        "m3": arm_const.UC_CPU_ARM_CORTEX_M3,
        "m4": arm_const.UC_CPU_ARM_CORTEX_M4,
    }
    for core, model in models.items():
        cpu = Uc(UC_ARCH_ARM, UC_MODE_THUMB)
        cpu.ctl_set_cpu_model(model)
        cpu.mem_map(0x20000000, 0x10000)
        cpu.mem_write(image, thumb_image(tmp_path, core))
        for row in random_inputs(fixed, 4):
            cpu.mem_write(sample, row.tobytes())
            for register, value in {"R0": sample, "R1": scores, "SP": 0x20010000, "LR": end | 1}.items():
                cpu.reg_write(getattr(arm_const, f"UC_ARM_REG_{register}"), value)
            cpu.emu_start(image | 1, end)
            assert cpu.mem_read(scores, 6) == fixed.run(row).tobytes()


def test_the_whole_job_leaves_the_users_files_and_the_prompt(exported, plugged_in):
    folder = exported("--q15", "--target", "micropython")
    drive = folder / "drive"
    drive.mkdir()
    for name in ("main.py", "model.py"):
        (drive / name).write_text("# mine")
    with micropython_board(drive) as port:
        plugged_in["ports"] = [UsbPort(port, (0x2E8A, 0x0005))]
        assert "mlptool flash" in refusal(folder, "test", "--port", port)
        assert "model.py" in refusal(folder, "flash", "--board", "micropython")
        assert [path.read_text() for path in drive.iterdir()] == ["# mine"] * 2

        succeed(folder, "flash", "--board", "micropython", "--overwrite")
        result = succeed(folder, "test")
        assert (result["samples"], result["mismatches"], result["retries"]) == (359, 0, 0)
        assert result["board"] == "micropython-viper"

        succeed(folder, "export", "--q7", "--target", "micropython")
        assert model_hash(folder) in refusal(folder, "test")
        succeed(folder, "flash", "--board", "micropython")
        assert succeed(folder, "test", "--limit", 20)["mismatches"] == 0

        command = [
            sys.executable,
            "-m",
            "mpremote",
            "connect",
            port,
            "resume",
            "exec",
            "import model; print(model.HASH)",
        ]
        answer = subprocess.run(command, capture_output=True, text=True, timeout=30).stdout
        assert int(answer, 16) == load_export(folder / "build").fixed.fingerprint

        (drive / "mlp_plain.py").write_text("# edited on the board")
        assert "mlp_plain.py" in refusal(folder, "flash", "--board", "micropython")
    assert (drive / "main.py").read_text() == "# mine"


@pytest.mark.parametrize("has_binascii", [True, False])
def test_both_serial_programs_answer_alike(tmp_path, has_binascii):
    fixed = random_fixed((16, 4, 3))
    export(fixed, tmp_path / "python", target="micropython")
    add_serial_test(tmp_path / "python")
    export(fixed, tmp_path / "c")
    texts = (
        "run 3,16, z14",
        "run 1 2",
        "run z17",
        "run 256 z15",
        "run -1 z15",
        "run x z15",
        "help",
        "run z16*00",
        "run z16*",
    )
    lines = b"".join(text.encode() + b"\r\n" for text in texts) + protocol.request("run z15 9").line
    without = "" if has_binascii else "import sys; sys.modules['binascii'] = sys; "
    command = ["micropython", "-c", f"{without}import mlp_serial; mlp_serial.serve()"]
    python = subprocess.run(command, input=lines, cwd=tmp_path / "python", capture_output=True, check=True).stdout
    with serial.serial_for_url(virtual_url("virtual-m0", flash(tmp_path / "c").image)) as port:
        port.write(lines)
        c = port.read(port.in_waiting)

    def replies(text):
        messages = [vars(protocol.parse(line)) for line in text.strip().splitlines()[1:]]
        return [str(message | {"microseconds": 0}) for message in messages]

    assert len(replies(c)) == len(texts) + 1
    assert replies(python) == replies(c)
