"""`pytest --quick`: a test is skipped as soon as it starts or looks for another program, or needs a POSIX device.

Every emulator, compiler and browser is reached that way, so only a test that computes for seconds needs a mark."""

import os
import shutil
import subprocess

import pytest

WAYS_OUT = ((subprocess.Popen, "__init__"), (shutil, "which"), (os, "openpty"), (os, "mkfifo"), (os, "fork"))
POSIX_MODULES = ("termios", "fcntl", "resource")  # pty and tty import the first
REASON = "needs another program or a POSIX device"
LEFT_OUT = pytest.StashKey()


@pytest.fixture(scope="session", autouse=True)
def within_this_process():
    with pytest.MonkeyPatch.context() as patch:
        for owner, name in WAYS_OUT:
            patch.setattr(owner, name, lambda *_, **__: pytest.skip(REASON), raising=False)
        yield


def pytest_runtest_makereport(item, call):
    if call.excinfo and call.excinfo.errisinstance(pytest.skip.Exception) and call.excinfo.value.msg == REASON:
        item.parent.stash.setdefault(LEFT_OUT, set()).add(item.originalname)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    if item.get_closest_marker("slow"):
        pytest.skip("takes seconds")
    if item.originalname in item.parent.stash.get(LEFT_OUT, ()):  # like an earlier case, so its model is not prepared
        pytest.skip(REASON)


class PortableModule(pytest.Module):
    def collect(self):
        try:
            return super().collect()
        except self.CollectError as error:
            if isinstance(error.__cause__, ModuleNotFoundError) and error.__cause__.name in POSIX_MODULES:
                pytest.skip(REASON, allow_module_level=True)
            raise


def pytest_pycollect_makemodule(module_path, parent):
    return PortableModule.from_parent(parent, path=module_path)
