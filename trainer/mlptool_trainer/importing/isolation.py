"""Runs a parser in a child process. On a damaged file, native code can crash, or loop where Ctrl-C cannot stop it."""

import faulthandler
import pickle
import subprocess
import sys
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from mlptool_trainer.errors import MlptoolError

# Many times what an undamaged file needs. The child's own start is not counted.
BASE_SECONDS = 5.0
SECONDS_PER_BYTE = 0.5e-6
# The child gets the parent's import path, and so never imports from the current folder by accident.
_CHILD = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"

Parsed = TypeVar("Parsed")


def parse_isolated(parse: Callable[[bytes], Parsed], content: bytes) -> Parsed:
    """Not through multiprocessing, which runs the user's script again unless that has a `__main__` guard."""
    job = pickle.dumps((parse, content, BASE_SECONDS + SECONDS_PER_BYTE * len(content), np.geterr()))
    child = subprocess.run([sys.executable, "-c", _CHILD, *map(str, sys.path)], input=job, capture_output=True)
    if child.returncode:
        raise MlptoolError("is damaged: the library that reads it hung or crashed; copy or save the file again")
    outcome: Parsed | Exception = pickle.loads(child.stdout)
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def serve() -> None:
    parse, content, seconds, float_errors = pickle.load(sys.stdin.buffer)
    np.seterr(**float_errors)
    faulthandler.dump_traceback_later(seconds, exit=True)  # its watchdog needs no GIL, and also ends an orphan
    try:
        outcome = parse(content)
    except Exception as error:
        outcome = error
    pickle.dump(outcome, sys.stdout.buffer)
