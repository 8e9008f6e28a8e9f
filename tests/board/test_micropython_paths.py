"""Which path a MicroPython board takes, and which files `flash` gives it for that."""

import subprocess
import sys

import numpy as np
import pytest

import mlptool
from mlptool.board.upload import micropython as uploader
from mlptool.workflows.shared.results import Reporter
from mlptool_export.emit import micropython as exporter
from mlptool_export.emit.folder import export
from mlptool_export.emit.micropython import RUNTIME, runtime_module
from mlptool_export.emit.micropython_archive import for_viper, sections_of
from mlptool_export.emit.thumb_image import IMAGE_CORES
from mlptool_trainer.features.stages.spectrum import SpectrumStage
from mlptool_trainer.features.stages.statistics import StatisticsStage
from support.board_jobs import random_fixed
from support.emulators import micropython_board
from support.feature_models import feature_model, signals
from support.micropython_runs import microbit, on_unix

CPUID, ID_ISAR3 = 0xE000ED00, 0xE000ED6C


@pytest.mark.parametrize(
    ("registers", "cores"),
    [
        ({CPUID: 0x410CC601}, ["m0plus"]),  # it has no ID_ISAR3
        ({CPUID: 0x412FC231, ID_ISAR3: 0x01111110}, ["m3", "m0plus"]),
        ({CPUID: 0x410FC241, ID_ISAR3: 0x01111131}, ["m4", "m3", "m0plus"]),
    ],
)
def test_the_chips_registers_choose_the_image(registers, cores):
    source, names = runtime_module("mlp_thumb.py"), {"peek": registers.__getitem__}
    exec(source[source.index("def cores") :], names)
    assert names["cores"]() == cores


def test_real_firmware_answers_the_question_for_its_cores(tmp_path):
    source = runtime_module("mlp_thumb.py")
    assert on_unix(tmp_path, f"{uploader.ASK_FOR_CORES}\nprint(_mlp_cores({source!r}))") == []
    (tmp_path / "source").write_text(source)
    with microbit() as board:
        board.put(tmp_path / "source")  # its heap cannot parse so long a line
        board.restart()
        board.run(uploader.ASK_FOR_CORES)
        assert board.run("print(_mlp_cores(open('source').read()))") == ["m0plus"]


class Listener(Reporter):
    def __init__(self):
        self.said = ""

    def say(self, text):
        self.said += text


def test_flash_copies_the_boards_own_image_and_says_which_path_runs(tmp_path, monkeypatch):
    monkeypatch.setattr(uploader, "_cores", lambda board: ["m3", "m0plus"])
    (tmp_path / "drive").mkdir()
    with micropython_board(tmp_path / "drive") as port:
        for seed, (core, images) in enumerate([(None, ["m3"]), ("m0plus", ["m0plus"]), ("m4", [])]):
            export(random_fixed((4, 2), seed=seed), tmp_path / "build", target="micropython", core=core)
            listener = Listener()
            mlptool.flash(tmp_path / "build", "micropython", port, reporter=listener)
            sections = sections_of((tmp_path / "drive" / "model.bin").read_bytes())
            assert [core for core in IMAGE_CORES if core in sections] == images
            assert "viper" in listener.said  # as the Unix port does with any files
            assert ("--core" in listener.said) == (not images)


@pytest.mark.parametrize("error", ["MemoryError", "NotImplementedError", "RuntimeError"])
@pytest.mark.parametrize(("module", "path"), [("mlp_viper", "plain"), ("mlp_spectrum_viper", "viper")])
def test_code_that_the_firmware_cannot_compile_is_passed_over(tmp_path, monkeypatch, module, path, error):
    fixed, sample = feature_model([SpectrumStage.of(16, 1, 2, "even")], 16, 1), signals(1, 16, 1)[0]
    broken = {f"{module}.py": f"raise {error}"}
    monkeypatch.setattr(exporter, "runtime_module", lambda file: broken.get(file) or runtime_module(file))
    export(fixed, tmp_path, target="micropython", core="portable")
    script = f"import model\nmodel.predict({sample.tolist()})\nprint([model.path] + list(model.scores))"
    assert on_unix(tmp_path, script) == [path, *np.ravel(fixed.run(sample))]


def test_each_export_is_six_files_and_takes_the_place_of_the_last_in_the_folder_and_on_the_board(tmp_path):
    build, drive, shared = tmp_path / "build", tmp_path / "drive", {"mlp_runtime.py", "mlp_thumb.py", "mlp_viper.py"}
    plain, features = random_fixed((4, 2)), feature_model([StatisticsStage.of(8, 1)], window=8, channels=1)
    drive.mkdir()
    with micropython_board(drive) as port:
        for fixed, sixth in (plain, "mlp_plain.py"), (features, "model.lib"), (plain, "mlp_plain.py"):
            export(fixed, build, target="micropython", core="portable")
            mlptool.flash(build, "micropython", port)
            files = {*shared, "model.py", "model.bin", sixth}
            assert {path.name for path in build.glob("[!.]*")} == files
            assert {path.name for path in drive.glob("[!.]*")} == {*files, "mlp_serial.py", uploader.LEDGER}


@pytest.mark.parametrize("has_zig", [True, False])
def test_the_floats_of_the_microbit_take_the_place_of_a_path_that_it_cannot_use(tmp_path, monkeypatch, has_zig):
    monkeypatch.setattr(exporter, "thumb_images", lambda *_: {"m0plus": bytes(2)} if has_zig else {})
    export(random_fixed((4, 2)), tmp_path, target="micropython", core="m0plus")
    path = "mlp_thumb.py" if has_zig else "mlp_viper.py"
    expected = {"model.py", "model.bin", "mlp_runtime.py", "mlp_plain.py", "mlp_floats.py", path}
    assert {each.name for each in tmp_path.glob("[!.]*")} == expected


def test_no_viper_branch_is_too_long_for_an_xtensa(tmp_path):
    modules = [for_viper(runtime_module(file.name)) for file in RUNTIME.glob("mlp_*.py") if "viper" not in file.name]
    (tmp_path / "all.py").write_text("\n".join([*filter(None, modules), runtime_module("mlp_spectrum_viper.py")]))
    command = [sys.executable, "-m", "mpy_cross", "--compat", "1.23", "-march=xtensawin", tmp_path / "all.py"]
    assert subprocess.check_output(command, stderr=subprocess.STDOUT) == b""


def test_the_floats_fit_the_microbit(tmp_path):
    fixed, raw = random_fixed((4, 2), inputs="real"), [1.5, -20.0, 3.0, 0.25]
    export(fixed, tmp_path, target="micropython", core="m0plus")
    with microbit() as board:
        for name in "mlp_runtime.py", "mlp_thumb.py", "mlp_floats.py", "model.py", "model.bin":
            board.put(tmp_path / name)
        board.restart()
        board.run("import mlp_thumb")
        board.run("import model")
        board.run("_ = model.__getattr__('encode')")
        board.run(f"_ = model.predict(model.encode({raw}))")
        assert board.run("print(list(model.scores))") == fixed.run(fixed.encode(np.array(raw))).tolist()


def test_no_plain_module_needs_the_firmware_to_have_const():
    for file in RUNTIME.glob("mlp_*.py"):
        text = file.read_text()
        assert "viper" in file.name or "= const(" not in text or "def const(" in text, file.name
