"""Keras files are read in a child process, because the HDF5 library can hang or crash on a damaged one."""

import os
import signal
import threading
import time

import psutil
import pytest

from mlptool_trainer.importing import files, isolation
from support.foreign_models import foreign_files, imported, refused

H5, KERAS = foreign_files()["keras3/sine.h5"], foreign_files()["keras3/sine.keras"]


@pytest.fixture(autouse=True)
def keras_in_this_process():
    """Overrides the fixture of conftest.py."""


def with_a_zeroed_sector(content):
    """An object of size 0 in a global heap, which HDF5 never gets past."""
    start = content.index(b"GCOL") + 16
    return content[:start] + bytes(512) + content[start + 512 :]


def test_the_child_gives_the_same_model_and_the_same_refusal(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "h5py.py").write_text("raise SystemExit(1)")
    isolated = imported(tmp_path / "net", KERAS), refused(tmp_path / "net", H5[:2000])
    monkeypatch.setattr(files, "parse_isolated", lambda parse, content: parse(content))
    assert imported(tmp_path / "net", KERAS).is_same_as(isolated[0])
    assert refused(tmp_path / "net", H5[:2000]) == isolated[1]


def test_a_file_on_which_hdf5_hangs_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(isolation, "BASE_SECONDS", 0.3)
    assert "net.h5" in refused(tmp_path / "net.h5", with_a_zeroed_sector(H5))


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot send Ctrl-C to one thread")
def test_ctrl_c_stops_the_import_and_its_child(tmp_path, monkeypatch):
    monkeypatch.setattr(isolation, "BASE_SECONDS", 60)
    earlier = set(psutil.Process().children())

    def new_children():
        return set(psutil.Process().children()) - earlier

    def press():
        while not any(child.cpu_times().user > 0.3 for child in new_children()):
            time.sleep(0.02)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    threading.Thread(target=press, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        imported(tmp_path / "net.h5", with_a_zeroed_sector(H5))
    assert psutil.wait_procs(new_children(), timeout=10)[1] == []
