"""Getting a board's greeting, and saying why when there is none or it is the wrong one."""

import random
import time

from mlptool.link import protocol
from mlptool.link.protocol import Greeting
from mlptool.link.wire import Wire
from mlptool_export.program.fixed_model import FixedModel
from mlptool_trainer.errors import MlptoolError

PATIENCE_SECONDS = 6.0
FIRST_PAUSE, LONGEST_PAUSE = 0.1, 1.0
BOOT_SECONDS = 2.5  # the slowest Arduino bootloader hands over after 1.5
QUIET_SECONDS = 7.0  # once it has heard a byte, a Mega's bootloader waits about 5 for the next
KEPT_BYTES = 400  # of what other firmware prints, for the diagnosis


class NoGreeting(MlptoolError):
    pass


def wait_for_boot(wire: Wire, seconds: float = BOOT_SECONDS) -> None:
    """Keeps quiet until the firmware has started: a Mega's bootloader stays as long as bytes keep coming."""
    deadline = time.monotonic() + seconds
    while (line := wire.line_before(deadline)) is not None and not protocol.parse(line):
        pass


def greeting(wire: Wire, patience: float = PATIENCE_SECONDS) -> Greeting:
    """Says hello until the board answers one. Any earlier output has then been read."""
    tags, heard = set[int](), bytearray()
    if found := _say_hello(wire, patience / 2, tags, heard):
        return found
    is_silent = not (heard + wire.unread).strip()
    if is_silent:  # our hellos may be what keeps a bootloader from starting the firmware
        wait_for_boot(wire, QUIET_SECONDS)
    if found := _say_hello(wire, min(LONGEST_PAUSE, patience / 2) if is_silent else patience / 2, tags, heard):
        return found
    raise NoGreeting(_diagnosis(wire, bytes(heard + wire.unread[-KEPT_BYTES:])))


def _say_hello(wire: Wire, seconds: float, tags: set[int], heard: bytearray) -> Greeting | None:
    """Adds to the `tags` that were sent, and to what else was `heard`."""
    give_up = time.monotonic() + seconds
    pause = FIRST_PAUSE
    while time.monotonic() < give_up:
        hello = protocol.hello(random.SystemRandom().randrange(1_000_000))
        tags.add(hello.tag)
        wire.send(b"\n\n" + hello.line)  # the line ends close any piece and any request that the board has begun
        deadline = min(time.monotonic() + pause + wire.seconds_for(100), give_up)
        while (line := wire.line_before(deadline)) is not None:
            message = protocol.parse(line)
            if isinstance(message, Greeting) and message.tag in tags:
                return message
            heard[:] = (heard + line + b"\n")[-KEPT_BYTES:]
        pause = min(2 * pause, LONGEST_PAUSE)
    return None


def _diagnosis(wire: Wire, heard: bytes) -> str:
    if not heard.strip():
        return f"The board on {wire.name} is silent. Check that this is its port, press reset, or run `mlptool flash`."
    if any(protocol.parse(line) for line in heard.split(b"\n")):
        return (
            f"The board on {wire.name} speaks but does not hear a clean hello. "
            "Check the wire to its RX pin, and that it does not keep restarting."
        )
    if b">>>" in heard:
        return f"{wire.name} runs MicroPython. Use `export --target micropython`, then `flash --board micropython`."
    if sum(byte > 126 or byte < 9 for byte in heard) > len(heard) / 10:
        return f"{wire.name} sends noise, as at a wrong baud rate. Set the firmware to {wire.baud}, or give --baud."
    saying = max(heard.splitlines(), key=len)[:60].decode("ascii", "replace")
    return f"{wire.name} runs another program, which says {saying!r}. Run `mlptool flash`, or upload SerialTest."


def check(found: Greeting, fixed: FixedModel, port: str) -> None:
    if found.version not in protocol.VERSIONS:
        raise MlptoolError(f"The board on {port} speaks protocol {found.version}, an unknown one. Flash it again.")
    if found.model_hash != fixed.fingerprint:
        raise MlptoolError(
            f"The board on {port} holds another model ({found.model_hash:08X}; the export is {fixed.fingerprint:08X}). "
            "Run `mlptool flash` again, or upload the sketch again."
        )
