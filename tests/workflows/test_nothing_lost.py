"""Full disks, killed processes, rivals and Ctrl-C; and files that are not mlptool's."""

import errno
import json
import os
import signal
import subprocess
import sys
import tarfile
import time
from itertools import count
from pathlib import Path

import numpy as np
import pytest

import mlptool
from mlptool_export.emit.folder import load_export
from support.board_jobs import random_fixed, refusal, succeed

HERE = Path()
posix_only = pytest.mark.skipif(os.name == "nt", reason="Windows has no such signals or limits")


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file() and path.name != "lock"}


def started(*words, **options):
    command = [sys.executable, "-m", "mlptool", *map(str, words)]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, **options)


def with_full_disk(largest_file, *words):
    import resource

    with started(*words, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file,) * 2)) as process:
        (line,) = process.communicate()[1].splitlines()
    assert os.strerror(errno.EFBIG) in line


@pytest.mark.usefixtures("sides")
def test_resuming_writes_to_the_models_own_file():
    succeed(HERE, "train", "new.csv", "--epochs", 2)
    succeed(HERE, "train", "old.csv", "--epochs", 2, "-o", "old.npz")
    unrelated = Path("model.npz").read_bytes()
    assert succeed(HERE, "train", "old.csv", "--resume", "old.npz", "--epochs", 3)["model"] == "old.npz"
    assert len(mlptool.load("old.npz").history["training error"]) == 5
    assert Path("model.npz").read_bytes() == unrelated


def test_files_of_the_users_are_not_replaced_by_a_model_or_its_samples():
    np.savez("model.held-out.npz", mine=[4])
    Path("notes.txt").write_text("mine")
    before = contents(HERE)
    assert "model.held-out.npz" in refusal(HERE, "train", "--epochs", 1)
    with pytest.raises(mlptool.MlptoolError, match=r"notes\.txt"):
        random_fixed((3, 2)).model.save("notes.txt")
    assert contents(HERE) == before


@pytest.mark.parametrize("suffix", [".elf", ".hex", ".bin"])
def test_flash_replaces_only_its_own_images(suffix):
    mlptool.export(random_fixed((4, 2)), "build")
    image = mlptool.flash(upload=False).image.with_suffix(suffix)
    mlptool.export(random_fixed((4, 3)), "build")
    mlptool.flash(upload=False)
    image.write_text("mine")
    assert image.name in refusal(HERE, "flash") and image.read_text() == "mine"


def test_an_edited_copy_of_the_serial_test_is_kept():
    mlptool.export(random_fixed((4, 2)), "build")
    mlptool.flash()
    source = Path("build/firmware/serial_test/mlp_serial.c")
    source.write_text("#error mine")
    mlptool.export(random_fixed((4, 2)), "build", name="other")
    assert mlptool.flash().answers_as == "virtual-m0" and source.read_text() == "#error mine"
    assert "other.h" in source.with_name("mlp_serial_model.h").read_text()


def test_firmware_that_hangs_on_the_emulated_board_is_stopped(monkeypatch):
    mlptool.export(random_fixed((4, 2)), "build")
    image = mlptool.flash().image
    image.write_bytes(image.read_bytes().replace(b"\x30\xbf", b"\xfe\xe7"))  # it spins where it would sleep
    monkeypatch.setattr("mlptool.emulation.virtual.machine.LONGEST_RUN_SECONDS", 0.1)
    with pytest.raises(mlptool.MlptoolError, match="busy"):
        mlptool.test()


@posix_only
def test_a_full_disk_leaves_the_old_files_whole():
    for words in ("train --epochs 3", "export", "report"):
        succeed(HERE, *words.split())
    succeed(HERE, "train", "--epochs", 3, "--seed", 1)
    before, exported = contents(HERE), load_export("build").fixed.fingerprint
    with_full_disk(Path("model.npz").stat().st_size + 500, "train", "--epochs", 3, "--held-out", 0.6)
    with_full_disk(8000, "export")
    with_full_disk(8000, "report")
    assert {path for path, content in contents(HERE).items() if content != before.get(path)} <= {
        Path("build/.mlptool/manifest.json")
    }
    assert load_export("build").fixed.fingerprint == exported
    succeed(HERE, "export")
    succeed(HERE, "flash")


@posix_only
def test_an_export_that_is_killed_at_any_rename_leaves_a_folder_that_the_next_one_takes():
    first, killed, last = (random_fixed((6, 4, 2), seed=seed) for seed in range(3))
    for renames in count():
        folder = Path(str(renames))
        mlptool.export(first, folder)
        if not (child := os.fork()):
            left, replace = iter(range(renames)), Path.replace
            Path.replace = lambda *paths: os._exit(9) if next(left, None) is None else replace(*paths)  # noqa: B023
            try:
                mlptool.export(killed, folder)
            finally:
                os._exit(0)
        finished = os.waitpid(child, 0)[1] == 0
        try:
            assert f"{load_export(folder).fixed.fingerprint:08x}" in (folder / "model.h").read_text()
        except mlptool.MlptoolError as error:
            assert "unfinished" in str(error) and not finished
        mlptool.export(last, folder)
        assert load_export(folder).fixed.fingerprint == last.fingerprint and not list(folder.rglob("*.tmp"))
        if finished:
            break
    assert renames > 5


def test_exports_that_run_side_by_side_all_count():
    names = ["aa", "bb", "cc", "dd"]
    random_fixed((30, 20, 2)).model.save("model.npz")
    for process in [started("export", "--name", name) for name in names]:
        assert process.communicate()[1] == ""
    for name in names:
        succeed(HERE, "export", "--name", name, "--q7", "--allow-drop", 100)


def test_a_folder_from_the_first_release_can_be_exported_over_and_flashed():
    with tarfile.open(Path(__file__).with_name("export-version-1.tar.xz")) as archive:
        archive.extractall(filter="data")
    assert "version" not in json.loads(Path("build/.mlptool/manifest.json").read_text())
    assert "mlptool export" in refusal(HERE, "flash")
    succeed(HERE, "export")
    images = {path: path.read_bytes() for path in Path("build/firmware").glob("*.*")}
    refusal(HERE, "flash")  # that release did not list its images, so they count as the user's
    assert images and images == {path: path.read_bytes() for path in images}
    for path in images:
        path.unlink()
    succeed(HERE, "flash")
    assert succeed(HERE, "test")["mismatches"] == 0
    mlptool.export(random_fixed((4, 2)), "fresh")
    assert {path.name for path in Path("build").glob("*.[chS]")} == {
        path.name for path in Path("fresh").glob("*.[chS]")
    }


@posix_only
@pytest.mark.parametrize("pause", [0, 0.02, 0.05, 0.1, 0.15, 0.25, 0.4])
def test_ctrl_c_at_any_moment_gives_one_line(pause):
    os.mkfifo("never.csv")  # reading it waits for ever
    random_fixed((4, 2)).model.save("model.npz")
    # Python's own start, before any line of mlptool runs, is left out.
    script = "import mlptool.__main__ as m, signal; s = signal.signal; signal.signal = lambda *a: (s(*a), print(flush=True)); m.run()"  # noqa: E501
    command = [sys.executable, "-c", script, "recall", "never.csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        process.stdout.readline()
        time.sleep(pause)
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[1] == "Stopped by Ctrl-C.\n"
    assert process.returncode == 1


@pytest.mark.parametrize("step", ["make_context", "__enter__", "resolve_command", "__exit__"])
def test_ctrl_c_in_each_step_of_click_gives_the_same_line(step):
    script = f"""
import signal, sys, click, mlptool.__main__
def press(frame, event, _):
    if event == "call" and frame.f_code.co_name == {step!r} and frame.f_code.co_filename == click.core.__file__:
        sys.setprofile(None)
        signal.raise_signal(signal.SIGINT)
sys.setprofile(press)
mlptool.__main__.run()
"""
    done = subprocess.run([sys.executable, "-c", script, "unknown-command"], capture_output=True, text=True)
    assert (done.returncode, done.stderr.splitlines()) == (1, ["Stopped by Ctrl-C."])
