"""What export does to a folder, and the export and bench commands."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import mlptool
from mlptool.cli.main import main
from mlptool_export.emit.folder import load_export
from mlptool_trainer.features.composition import FramedStage
from mlptool_trainer.features.stages.average import AverageStage
from mlptool_trainer.features.stages.spectrum import SpectrumStage
from support.feature_models import feature_model
from support.random_models import random_model


@pytest.fixture(scope="module")
def fixed():
    return mlptool.quantize(random_model([5, 4, 3])[0])


@pytest.fixture
def other(fixed):
    return mlptool.quantize(fixed.model, "q7")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", ["3digits", "a-b", "", "main", "stdint", "mlp", "NUL", "x\n", "é", "../up"])
def test_bad_names_are_refused(fixed, name, tmp_path):
    with pytest.raises(mlptool.MlptoolError):
        mlptool.export(fixed, tmp_path, name)
    assert not contents(tmp_path)


def test_a_users_file_is_never_replaced(fixed, tmp_path):
    (tmp_path / "model.c").write_text("mine")
    with pytest.raises(mlptool.MlptoolError, match=r"model\.c"):
        mlptool.export(fixed, tmp_path)
    assert list(contents(tmp_path).values()) == [b"mine"]


def test_an_edited_file_is_never_replaced(fixed, other, tmp_path):
    mlptool.export(fixed, tmp_path)
    with (tmp_path / "model.h").open("a") as header:
        header.write("/* mine */")
    before = contents(tmp_path)
    with pytest.raises(mlptool.MlptoolError, match=r"model\.h"):
        mlptool.export(other, tmp_path)
    assert contents(tmp_path) == before


def test_exporting_again_replaces_only_its_own_files_even_after_git_changed_the_line_ends(fixed, other, tmp_path):
    (tmp_path / "app.c").write_text("mine")
    for path in mlptool.export(fixed, tmp_path):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    mlptool.export(other, tmp_path)
    assert load_export(tmp_path).fixed.fingerprint == other.fingerprint != fixed.fingerprint
    assert f"{other.fingerprint:08x}" in (tmp_path / "model.h").read_text()
    mlptool.export(other, tmp_path, target="arduino")
    assert [path.name for path in tmp_path.glob("*.[chS]")] == ["app.c"]


def test_models_in_one_folder_keep_each_others_files(fixed, tmp_path):
    first = mlptool.export(fixed, tmp_path, "a")
    mlptool.export(fixed, tmp_path, "b")
    mlptool.export(fixed, tmp_path, "b", "arduino")
    assert all(path.exists() for path in first)
    before = contents(tmp_path)
    for name in "a_weights", "A":  # whose files are those of "a", at least where case does not count
        with pytest.raises(mlptool.MlptoolError, match="'a'"):
            mlptool.export(fixed, tmp_path, name)
    assert contents(tmp_path) == before


@pytest.fixture
def cli(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *words: CliRunner().invoke(main, words, catch_exceptions=False)


def test_export_and_bench_after_train(cli):
    trained = json.loads(cli("train", "--epochs", "20", "--json").stdout)
    exported = json.loads(cli("export", "--q15", "--json").stdout)
    assert exported["float_accuracy"] == trained["accuracy"] == pytest.approx(exported["fixed_accuracy"], abs=0.003)
    assert exported["parameter_bytes"] == 2 * (64 * 32 + 32 * 10) + 4 * 42
    assert not any("x" in np.load(path) for path in Path("build").rglob("*.npz"))  # no samples go with the export
    assert exported["worst_error"] < exported["error_bound"]
    for board, basis in [("virtual-m0", "modelled"), ("nucleo-f401re", "modelled"), ("uno", "emulated")]:
        result = cli("bench", "--board", board, "--json")
        bench = json.loads(result.stdout)
        assert bench["basis"] == basis and basis in result.stderr and bench["samples"] > 0
        assert 1000 < bench["mean_cycles"] < bench["worst_cycles"]
        assert exported["parameter_bytes"] < bench["flash_bytes"] < exported["flash_bytes"]


@pytest.mark.parametrize("labels", [True, False], ids=["classes", "amounts"])
def test_export_and_report_give_one_bound_that_covers_every_output(cli, labels):
    random_model([16, 20, 26], "real", labels=labels)[0].save("model.npz")
    result = mlptool.export_file()
    assert result.error_bound == max(output.error_bound for output in result.outputs)
    printed = [line for line in cli("export").stdout.splitlines() if "bound" in line][-1]
    share = re.search(r"([\d.]+)%", printed)
    assert 1 <= float(share[1]) / max(100 * each.error_bound / each.span for each in result.outputs) <= 1.01
    assert share[0] in mlptool.report().report.read_text()


@pytest.mark.parametrize(("window", "basis"), [(4352, "emulated"), (20_480, "estimated")])
def test_bench_on_a_mega_streams_a_window_that_no_avr_can_hold(cli, window, basis):
    frames = FramedStage(SpectrumStage.of(32, 1, 2, "even"), AverageStage.over(window // 256, 2), window, 1, hop=256)
    mlptool.export(feature_model([frames], window, 1, step=512), "build")
    result = cli("bench", "--board", "mega", "--json")
    bench = json.loads(result.stdout)
    assert (bench["basis"], bench["mismatches"]) == (basis, 0) and "install" not in result.stderr
    if basis == "emulated":
        assert bench["stream"]["step_cycles"] < bench["mean_cycles"] / 4 and bench["ram_bytes"] < 1000


def test_a_large_drop_fails_the_export_unless_allowed(cli, tmp_path):
    random_model([30, 30, 30, 30, 10], "real")[0].save("model.npz")
    result = cli("export", "--q4")
    assert result.exit_code == 1 and "--allow-drop" in result.stderr
    assert not (tmp_path / "build").exists()
    assert cli("export", "--q4", "--allow-drop", "100").exit_code == 0


def test_bad_usage_and_missing_steps(cli):
    assert cli("export", "--q15", "--q7").exit_code == cli("export", "--q31").exit_code == 2
    for command, advice in [("export", "mlptool train"), ("bench", "mlptool export")]:
        result = cli(command)
        assert result.exit_code == 1 and advice in result.stderr and result.stderr.count("\n") == 1
