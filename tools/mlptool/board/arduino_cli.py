"""Calling the user's arduino-cli, and reading its JSON. Nothing here makes it download anything."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mlptool_export.toolchain.tools import require, telling_line
from mlptool_firmware.boards import ARDUINO_CORE_INDEXES
from mlptool_trainer.errors import MlptoolError

LONGEST_SECONDS = 1800  # the first build for an ESP32 takes minutes behind a virus scanner
OFFLINE = {
    "ARDUINO_UPDATER_ENABLE_NOTIFICATION": "false",
    "ARDUINO_NETWORK_CLOUD_API_SKIP_BOARD_DETECTION_CALLS": "true",
}
INSIDE_THE_IDE = "app/lib/backend/resources"  # below its folder of resources
IDE_SETTINGS = ".arduinoIDE/arduino-cli.yaml"


class ArduinoCli:
    name = "arduino-cli"

    @property
    def install(self) -> str:
        line = "winget install ArduinoSA.CLI" if sys.platform == "win32" else "brew install arduino-cli"
        other_ways = "see https://arduino.github.io/arduino-cli/latest/installation/, or install the Arduino IDE 2"
        return f"{line} (or {other_ways})"

    def command(self) -> list[str] | None:
        if found := shutil.which(self.name):
            return [found]
        for resources in _ide_resources():
            if found := shutil.which(self.name, path=resources / INSIDE_THE_IDE):
                settings = Path.home() / IDE_SETTINGS  # they say where the IDE keeps its cores
                return [found, "--config-file", str(settings)] if settings.exists() else [found]
        return None


ARDUINO_CLI = ArduinoCli()


def _ide_resources() -> Iterator[Path]:
    home = Path.home()
    for applications in (Path("/Applications"), home / "Applications"):
        yield applications / "Arduino IDE.app/Contents/Resources"
    for variable, below in (("LOCALAPPDATA", "Programs"), ("PROGRAMFILES", "")):
        if variable in os.environ:
            yield Path(os.environ[variable], below, "Arduino IDE/resources")
    if ide := shutil.which("arduino-ide"):
        yield Path(ide).resolve().parent / "resources"
    for folder in (Path("/opt"), home):  # where the zip for Linux is usually unpacked
        yield from sorted(folder.glob("arduino-ide*/resources"), reverse=True)


@dataclass(frozen=True)
class DetectedPort:
    address: str
    protocol: str  # "serial", "network", or one that a core brings, such as "teensy"
    label: str
    fqbns: tuple[str, ...]  # of the boards that it may be
    hardware_id: str  # its USB serial number, or empty


def require_core(fqbn: str) -> None:
    core = ":".join(fqbn.split(":")[:2])
    if _has_been_set_up() and any(each.get("id") == core for each in _listing("core", "platforms")):
        return
    index = ["--additional-urls", ARDUINO_CORE_INDEXES[core]] if core in ARDUINO_CORE_INDEXES else []
    program, *settings = require(ARDUINO_CLI)
    program = ARDUINO_CLI.name if shutil.which(ARDUINO_CLI.name) else program
    words = [program, *settings, "core", "install", core, *index]
    line = " ".join(f'"{word}"' if " " in word else word for word in words)
    maker = "" if index or core.startswith("arduino:") else ", with the --additional-urls that its maker gives"
    raise MlptoolError(f"The Arduino core {core} is not installed. To get it: {line}{maker}")


def _has_been_set_up() -> bool:
    """If not, it has no core, and would download its indexes and tools at any other command."""
    with suppress(MlptoolError):  # versions before 1.0 cannot be asked
        if isinstance(folder := _run("config", "get", "directories.data"), str):
            return (Path(folder) / "package_index.json").exists()
    return True


def compile_sketch(fqbn: str, sketch: Path, library: Path, output: Path) -> None:
    """This library comes before any of the same name that the user has installed."""
    as_one_field = '"{}"'.format(str(library).replace('"', '""')) if {",", '"'} & set(str(library)) else str(library)
    _run("compile", "--fqbn", fqbn, "--library", as_one_field, "--build-path", str(output), str(sketch))


def detected_ports() -> list[DetectedPort]:
    return [
        _port(found["port"], tuple(board.get("fqbn", "") for board in found.get("matching_boards") or ()))
        for found in _listing("board", "detected_ports")
    ]


def upload_sketch(fqbn: str, sketch: Path, output: Path, address: str) -> DetectedPort | None:
    """Returns the port on which it saw the board afterwards."""
    result = _run("upload", "--fqbn", fqbn, "--port", address, "--input-dir", str(output), str(sketch))
    port = result.get("updated_upload_port") if isinstance(result, dict) else None
    return _port(port, ()) if port else None


def _port(port: dict[str, Any], fqbns: tuple[str, ...]) -> DetectedPort:
    address, label, hardware_id = (port.get(key, "") for key in ("address", "label", "hardware_id"))
    return DetectedPort(address, port.get("protocol", "serial"), label, fqbns, hardware_id)


def _listing(subject: str, key: str) -> list[dict[str, Any]]:
    """Before 1.0 the list stands alone, as in the IDE up to 2.3.2. An empty one may be null."""
    result = _run(subject, "list")
    return list((result.get(key) if isinstance(result, dict) else result) or ())


def _run(*arguments: str) -> Any:
    try:
        done = subprocess.run(
            [*require(ARDUINO_CLI), *arguments, "--format", "json"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            env=os.environ | OFFLINE,
            timeout=LONGEST_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired as error:
        raise MlptoolError(f"arduino-cli {arguments[0]} did not finish in {LONGEST_SECONDS // 60} minutes.") from error
    if done.returncode:
        raise MlptoolError(f"arduino-cli {arguments[0]} failed: {_cause(done.stdout, done.stderr)}")
    return _parsed(done.stdout)


def _parsed(text: str) -> Any:
    with suppress(ValueError):
        return json.loads(text)
    return None


def _cause(stdout: str, stderr: str) -> str:
    """A failed build is a result on stdout, and any other failure is on stderr. Its own error names no cause."""
    report = _parsed(stdout) or _parsed(stderr)
    if not isinstance(report, dict):
        return telling_line(stderr or stdout)
    output = report.get("output") or {}
    of_the_tool = report.get("compiler_err") or f"{output.get('stdout', '')}\n{output.get('stderr', '')}"
    if overflow := next((line for line in of_the_tool.splitlines() if "overflowed" in line), None):
        return f"the model does not fit ({overflow.rpartition(': ')[2]}). Train a smaller one, or export with --q7."
    own = " ".join(str(report.get("error", "it gave no reason")).split())
    return f"{telling_line(of_the_tool)} ({own})" if of_the_tool.strip() else own
