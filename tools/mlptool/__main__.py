"""Where the `mlptool` command starts. It takes charge of Ctrl-C before it imports anything that takes time."""

import gc
import os
import signal
import sys

from mlptool_trainer.errors import STOPPED


class CtrlC:
    """Ends the process at once, except inside `with`, where it raises KeyboardInterrupt so that a command can clean up.

    Outside a command there is nothing to save, and click would catch the exception and print a message of its own."""

    def __init__(self) -> None:
        self.pressed = False  # a library that is interrupted while it loads may raise any other exception
        self._in_command = False

    def __enter__(self) -> None:
        self._in_command = True

    def __exit__(self, *_: object) -> None:
        self._in_command = False

    def __call__(self, *_: object) -> None:
        self.pressed = True
        if self._in_command:
            raise KeyboardInterrupt
        _stop()


def run() -> None:
    gc.set_threshold(100_000)  # imports make many objects and little garbage
    ctrl_c = CtrlC()
    signal.signal(signal.SIGINT, ctrl_c)
    sys.unraisablehook = _stop_if_swallowed
    try:
        from mlptool.cli.main import main

        main(prog_name="mlptool", obj=ctrl_c)
    except Exception:
        if not ctrl_c.pressed:
            raise
        sys.exit(STOPPED)
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # the outcome is settled, and Python is shutting down
        gc.freeze()  # which it then does without searching them all again


def _stop_if_swallowed(unraisable: "sys.UnraisableHookArgs") -> None:
    """No exception can leave a finaliser or a callback from C. Files are written whole, so it is safe to end here."""
    if unraisable.exc_type is KeyboardInterrupt:
        _stop()
    sys.__unraisablehook__(unraisable)


def _stop() -> None:
    os.write(2, f"{STOPPED}\n".encode())  # not print: the signal may have interrupted a write to sys.stderr
    os._exit(1)


if __name__ == "__main__":
    run()
