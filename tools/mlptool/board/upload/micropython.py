"""Copying files to a MicroPython board with mpremote. A ledger on the board tells which files are mlptool's."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from typing import TYPE_CHECKING

from mlptool.board import devices
from mlptool.board.upload import Upload
from mlptool.link import repl
from mlptool.link.wire import POLL_SECONDS, PORT_FAULTS, Wire
from mlptool_export.emit.micropython import runtime_module
from mlptool_export.emit.micropython_archive import sections_of, without_sections
from mlptool_export.emit.thumb_image import IMAGE_CORES
from mlptool_export.toolchain.tools import MPREMOTE, ZIG
from mlptool_firmware.boards import BAUD
from mlptool_trainer.errors import MlptoolError

if TYPE_CHECKING:
    from mpremote.transport_serial import SerialTransport

TOOLS = (MPREMOTE,)
LEDGER = "mlp_files.json"  # file name -> SHA-256 of what mlptool wrote
SERIAL_TEST = "mlp_serial.py"  # no part of an export, as in C
BEING_WRITTEN = "unfinished"  # so that an interrupted copy is still known as ours
SILENCE_SECONDS = 10
# The same core detection that the model runs at import. Firmware without asm_thumb gets no image.
ASK_FOR_CORES = """
def _mlp_cores(source):
    import sys
    names = {}
    try:
        if sys.platform != "linux":
            exec(source, names)
            return names["cores"]()
    except Exception:
        pass
    return []
"""
# Or else the board would go on with the code that it had imported before the copy.
FORGET_MODULES = """
def _mlp_forget(names):
    import sys
    for name in names:
        sys.modules.pop(name, None)
"""
PATHS = {
    "thumb": "the Thumb path, as compiled C",
    "viper": "the viper path",
    "plain": "the plain path, which is the slowest: this firmware cannot compile or hold faster code",
}


def write(upload: Upload) -> str:
    port = upload.port or devices.only_port(upload.board_name)
    name = upload.export.name
    # The model's module comes last, when all that it loads is there.
    paths = sorted(upload.export.files(), key=lambda path: path.name == f"{name}.py")
    contents = {SERIAL_TEST: runtime_module(SERIAL_TEST).encode()} | {path.name: path.read_bytes() for path in paths}
    archive = f"{name}.bin"
    try:
        sections = sections_of(contents[archive])
    except ValueError as error:
        raise MlptoolError(f"{upload.export.folder / archive} is damaged or outdated. Export it again.") from error
    with _board(port) as board:
        cores = _cores(board)
        images = [core for core in cores if core in sections]
        contents[archive] = without_sections(contents[archive], set(IMAGE_CORES) - set(images[:1]))
        copied = _copy(board, contents, upload.overwrite)
        _remove_others(board, name, set(contents))
        if copied:
            modules = [name, *(file.removesuffix(".py") for file in copied if file.endswith(".py"))]
            board.exec(f"{FORGET_MODULES}_mlp_forget({modules!r})\ndel _mlp_forget")
    upload.say(f"Copied {', '.join(copied)} to {port}." if copied else f"The files on {port} are up to date.")
    if cores and not images:
        getting = "" if ZIG.command() else f", after {ZIG.install}"
        upload.say(f"This board could run faster code, compiled for {cores[0]}. Export without --core{getting}.")
    return port


def path_in_words(greeting_name: str) -> str:
    """From the name that mlp_serial.py gives itself."""
    return f"The model runs on {PATHS[greeting_name.rpartition('-')[2]]}."


def _copy(board: "SerialTransport", contents: dict[str, bytes], overwrite: bool) -> list[str]:
    """Returns the names of the files that were new or had changed."""
    wanted = {name: sha256(data).hexdigest() for name, data in contents.items()}
    ledger = _read_ledger(board)
    present = {name: _digest(board, name) for name in wanted}
    changed = [name for name in wanted if present[name] != wanted[name]]
    foreign = [name for name in changed if present[name] and ledger.get(name) not in (present[name], BEING_WRITTEN)]
    if foreign and not overwrite:
        raise MlptoolError(
            f"The board has its own {', '.join(foreign)}, which mlptool did not write, so nothing was copied. "
            "Export with another --name, or add --overwrite."
        )
    for name in changed:
        board.fs_writefile(LEDGER, json.dumps(ledger | {name: BEING_WRITTEN}).encode())
        board.fs_writefile(name, contents[name])
        if _digest(board, name) != wanted[name]:
            raise MlptoolError(f"{name} read back wrong from the board. Is its file system full?")
        ledger[name] = wanted[name]
    if changed:
        board.fs_writefile(LEDGER, json.dumps(ledger).encode())
    return changed


def _remove_others(board: "SerialTransport", model: str, kept: set[str]) -> None:
    """The files that mlptool wrote for an earlier export of this model, unless they were edited since."""
    ledger = _read_ledger(board)
    models = {name.removesuffix(".bin") for name in ledger if name.endswith(".bin") and board.fs_exists(name)}
    for name, digest in ledger.items():
        stem = name.partition(".")[0]
        is_own = stem in {model, f"{model}_canvas"} - (models - {model})
        is_unused = name not in kept and (is_own or (models == {model} and stem.startswith("mlp_")))
        if is_unused and board.fs_exists(name) and digest in (_digest(board, name), BEING_WRITTEN):
            board.fs_rmfile(name)


@contextmanager
def _board(port: str) -> Iterator["SerialTransport"]:
    from mpremote.transport import TransportError  # an extra
    from mpremote.transport_serial import SerialTransport

    Wire(port, BAUD).close()  # a missing, busy or forbidden port gets better advice here than from mpremote
    try:
        board = SerialTransport(port, baudrate=BAUD)
        try:
            # Opening the port may restart the board, and mpremote asks for the raw REPL only once.
            board.serial.timeout, board.serial.write_timeout = POLL_SECONDS, SILENCE_SECONDS
            repl.reach_prompt(Wire(port, BAUD, opened=board.serial))
            board.serial.timeout = SILENCE_SECONDS
            board.enter_raw_repl(soft_reset=False)
            yield board
        finally:
            with suppress(*PORT_FAULTS):
                board.exit_raw_repl()
            board.close()
    except (TransportError, OSError) as error:
        cause = str(error).strip().splitlines()[-1:]
        raise MlptoolError(f"mpremote could not copy to {port}: {''.join(cause)}") from error


def _cores(board: "SerialTransport") -> list[str]:
    """Those whose compiled images the board can run, the best first."""
    board.exec(ASK_FOR_CORES)
    cores = list(board.eval(f"_mlp_cores({runtime_module('mlp_thumb.py')!r})"))
    board.exec("del _mlp_cores")
    return cores


def _digest(board: "SerialTransport", name: str) -> str | None:
    return bytes(board.fs_hashfile(name, "sha256")).hex() if board.fs_exists(name) else None


def _read_ledger(board: "SerialTransport") -> dict[str, str]:
    with suppress(ValueError, TypeError):
        if board.fs_exists(LEDGER):
            return dict(json.loads(bytes(board.fs_readfile(LEDGER))))
    return {}
