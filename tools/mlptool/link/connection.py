"""The host's end of the serial link: samples go out and scores come back, whatever happens on the way."""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import islice

from mlptool.board import devices
from mlptool.board.flash_record import last_flash, last_port
from mlptool.link import handshake, protocol, repl
from mlptool.link.handshake import NoGreeting
from mlptool.link.protocol import Answer, Greeting, Refusal, Request
from mlptool.link.wire import PortLost, Wire, open_when_back
from mlptool_export.emit.folder import Export
from mlptool_export.program.fixed_model import FixedModel
from mlptool_firmware.boards import BAUD, BOARDS
from mlptool_trainer.arrays import Array
from mlptool_trainer.errors import MlptoolError

MOST_TRIES = 20  # for one sample
MOST_SILENCES = 4
MOST_RESTARTS = 3
REPLUG_SECONDS = 4.0
SLACK_SECONDS = 0.3  # for USB and a busy host
SECONDS_PER_WEIGHT = 50e-6  # plain MicroPython on a slow chip; the first answer replaces this guess


class LessonsLost(MlptoolError):
    pass


class _DoesNotListen(Exception):
    pass


@dataclass(frozen=True)
class Reply:
    scores: Array
    microseconds: int
    best: int


class SendWindow:
    """Flow control: sends requests no faster than the board takes them. See docs/internals/protocol.md."""

    def __init__(self, wire: Wire, receive_buffer: int, in_pieces: bool, send_ahead: bool) -> None:
        self.in_flight = 0  # bytes that were sent, and are neither answered nor acknowledged
        self._wire, self._receive_buffer = wire, receive_buffer
        self._in_pieces, self._send_ahead = in_pieces, send_ahead
        self._unsent = bytearray()
        self._lengths: deque[deque[int]] = deque()  # of each unanswered request's unacknowledged pieces

    def add(self, request: Request) -> None:
        pieces = protocol.pieces(request.line, self._receive_buffer) if self._in_pieces else [request.line]
        self._lengths.append(deque(map(len, pieces)))
        self._unsent += b"".join(pieces)

    @property
    def wants_more(self) -> bool:
        if not self._lengths or not self._send_ahead:
            return not self._lengths
        return len(self._lengths) < self._being_read or len(self._unsent) < self._receive_buffer

    def send(self) -> None:
        size = self._lengths[0][0]
        if self._send_ahead:
            being_read = sum(lengths[0] for lengths in islice(self._lengths, self._being_read))
            size = max(size, being_read + self._receive_buffer)
        if data := bytes(self._unsent[: max(size - self.in_flight, 0)]):
            self._wire.send(data)
            self.in_flight += len(data)
            del self._unsent[: len(data)]

    def acknowledge_piece(self) -> bool:
        """False if no piece was waiting for that."""
        if is_expected := len(self._lengths[0]) > 1:
            self.in_flight -= self._lengths[0].popleft()
        return is_expected

    def complete_request(self) -> None:
        self.in_flight -= sum(self._lengths.popleft())

    @property
    def _being_read(self) -> int:
        """The requests that the board is trusted to parse as they arrive: the oldest, and the next during its reply."""
        return 0 if self._in_pieces else 2 if self._wire.unread else 1


class Link:
    """A board that has shown that it holds `fixed`. With `module`, it is MicroPython, started from its REPL."""

    def __init__(
        self, port: str, fixed: FixedModel, module: str | None = None, baud: int = BAUD, has_bootloader: bool = False
    ) -> None:
        self.port = port
        self.retries = 0
        self.restarts = 0
        self._fixed = fixed
        self._module = module
        self._baud = baud
        self._is_behind_bridge = not module and (has_bootloader or devices.restarts_when_opened(port))
        self._longest_wait: float | None = None
        self._longest_part_wait = 0.0
        self._in_sync = True
        self._has_lost_bytes = False
        self._taken_parts: list[Request] = []  # of the sample that is being sent
        self._usb_serial = usb.serial_number if (usb := devices.usb_port(port)) else None
        self._wire = Wire(port, baud)
        try:
            self._start()
        except PortLost:  # opening the port restarted a board that has USB on its own chip
            self._reopen()

    def __enter__(self) -> "Link":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._module:
            with suppress(PortLost):
                repl.leave(self._wire)
        self._wire.close()

    @property
    def board_name(self) -> str:
        return self.greeting.board_name

    @property
    def emulated(self) -> bool:
        return self.board_name in BOARDS and BOARDS[self.board_name].emulated

    def check_in(self) -> None:
        """Raises unless the board is still there, and still holds the model."""
        handshake.check(handshake.greeting(self._wire), self._fixed, self.port)

    def run(self, inputs: Array) -> Iterator[Reply]:
        """One reply per row of encoded inputs, in order."""
        return self._replies(self._requests(inputs), len(inputs))

    def listen(self, numbers: Array, block: int) -> Reply | None:
        """The reply to a stream's last block. None from firmware that has no `model_listen`."""
        try:
            (reply,) = self._replies(protocol.blocks(numbers, block), 1)
        except _DoesNotListen:
            return None
        return reply

    def teach(self, number: int, label: int = protocol.NO_LABEL) -> Reply:
        """As `protocol.teach`. It raises LessonsLost unless the board has had all earlier lessons."""
        (reply,) = self._replies(iter([protocol.teach(number, label)]), 1)
        return reply

    def _replies(self, waiting: Iterator[Request], count: int) -> Iterator[Reply]:
        self._taken_parts.clear()
        asked: deque[Request] = deque()
        faults: list[str] = []
        done = 0
        while done < count:
            try:
                if not self._in_sync:
                    self._greet()
                self._in_sync = False
                for answer in self._exchange(asked, waiting, faults):
                    done += 1
                    self._in_sync = done == count
                    yield Reply(answer.scores, answer.microseconds, answer.best)
            except (PortLost, NoGreeting):
                faults.append("lost")
                self._check(faults)
                self._reopen()
            if done < count:
                self.retries += 1
                self._has_lost_bytes |= faults[-1] in ("damage", "silence")
                self._check(faults)

    @property
    def _needs_pieces(self) -> bool:
        """Whole requests are faster. They are safe at a UART's pace, and with mlptool's own ports, until one is lost.

        Other firmware may have USB with no back pressure: an ESP32-S3 drops whatever overflows its queue."""
        has_own_port = self.board_name in BOARDS and not BOARDS[self.board_name].fqbn
        keeps_up = (has_own_port or self._is_behind_bridge) and not self._has_lost_bytes
        return self.greeting.takes_pieces and not keeps_up

    def _requests(self, inputs: Array) -> Iterator[Request]:
        if length := self._fixed.part_numbers:
            return (part for number, sample in enumerate(inputs) for part in protocol.parts(number, sample, length))
        return map(protocol.run, inputs)

    def _exchange(self, asked: deque[Request], waiting: Iterator[Request], faults: list[str]) -> Iterator[Answer]:
        """Asks all of `asked` again and goes on with `waiting`, until the end or a fault, which joins `faults`."""
        wire = self._wire
        # After a fault nothing is sent ahead, so even a board that overstates its buffer gets through.
        window = SendWindow(wire, self.greeting.receive_buffer, self._needs_pieces, send_ahead=not faults)
        for request in asked:
            window.add(request)
        since = time.monotonic()
        while True:
            while window.wants_more and (following := next(waiting, None)):
                asked.append(following)
                window.add(following)
            if not asked:
                return
            window.send()

            waited = time.monotonic() - since  # before reading, so that a stall of the host is not blamed on the board
            if (line := wire.take_line()) is None:
                wire.receive()
                line = wire.take_line()
            message = protocol.parse(line) if line else None
            if isinstance(message, Answer) and message.tag == asked[0].tag:
                request = asked.popleft()
                window.complete_request()
                if self._accept(request, message, time.monotonic() - since, faults):
                    yield message
                since = time.monotonic()
            elif line and protocol.is_acknowledgement(line) and window.acknowledge_piece():
                since = time.monotonic()
            elif isinstance(message, Refusal) and message == Refusal(asked[0].tag, protocol.OUT_OF_ORDER):
                # The board has restarted, or has gone on to the next sample. This one must begin again.
                asked.extendleft(reversed(self._taken_parts))
                self._taken_parts.clear()
                faults.append("order")
                return
            elif message == Refusal(asked[0].tag, protocol.NOT_NEXT_LESSON):
                raise LessonsLost(f"The board on {self.port} has restarted, and has forgotten its lessons.")
            elif asked[0].is_block and message == Refusal(asked[0].tag, protocol.UNKNOWN_COMMAND):
                raise _DoesNotListen
            elif isinstance(message, Greeting) and message.tag == protocol.UNASKED:
                self.restarts += 1
                faults.append("restart")
                return
            # Neither a late answer to a hello nor the firmware's own chatter is a fault.
            elif line and not isinstance(message, Greeting) and protocol.resembles_reply(line):
                faults.append("damage")
                return
            elif waited > self._timeout(window.in_flight, faults) and b"\n" not in wire.unread:
                faults.append("damage" if wire.unread else "silence")
                return

    def _accept(self, request: Request, answer: Answer, seconds: float, faults: list[str]) -> bool:
        """Takes note of an answer, and says whether it completes a sample."""
        if request.is_lesson:
            return True
        if not request.is_last:
            self._taken_parts.append(request)
            # What makes a sample begin again still counts against it, or it could do so for ever.
            faults[:] = [fault for fault in faults if fault in ("restart", "lost", "order")]
            self._longest_part_wait = max(self._longest_part_wait, seconds)
            return False
        if not request.is_block and len(answer.scores) != self._fixed.output_count:
            raise MlptoolError(f"The board on {self.port} sends {len(answer.scores)} scores. Flash it again.")
        self._longest_wait = max(self._longest_wait or 0, self._longest_part_wait, seconds)
        self._taken_parts.clear()
        faults.clear()
        return True

    def _timeout(self, byte_count: int, faults: list[str]) -> float:
        if self._longest_wait is None:
            computing = 1 + SECONDS_PER_WEIGHT * sum(stage.operations for stage in self._fixed.stages)
        else:
            computing = 3 * self._longest_wait * 2 ** faults.count("silence")
        return SLACK_SECONDS + computing + self._wire.seconds_for(byte_count + 7 * self._fixed.output_count + 40)

    def _check(self, faults: list[str]) -> None:
        if faults.count("restart") + faults.count("lost") > MOST_RESTARTS:
            raise MlptoolError(
                f"The board on {self.port} keeps restarting. Check its power, and that its stack is large enough."
            )
        if faults.count("silence") >= MOST_SILENCES:
            raise MlptoolError(f"The board on {self.port} answers hello but not a sample. Flash it again.")
        if len(faults) >= MOST_TRIES:
            raise MlptoolError(
                f"One sample was damaged on {self.port} {MOST_TRIES} times running. "
                "Try a shorter cable or another USB socket, and close other programs that read the port."
            )

    def _start(self) -> None:
        try:
            if self._is_behind_bridge:  # opening a USB-to-UART bridge resets the board
                handshake.wait_for_boot(self._wire)
            self._greet()
        except BaseException:
            self.close()
            raise

    def _greet(self) -> None:
        if self._module:
            repl.start_server(self._wire, self._module, self._fixed.fingerprint)
        self.greeting = handshake.greeting(self._wire, handshake.PATIENCE_SECONDS + (self._longest_wait or 0))
        handshake.check(self.greeting, self._fixed, self.port)
        self._in_sync = True

    def _reopen(self) -> None:
        """A board with USB on its own chip drops off the bus when it restarts, and is back within seconds."""
        self._wire.close()
        if (wire := open_when_back(self._present_port, self._baud, REPLUG_SECONDS)) is None:
            raise MlptoolError(f"The board on {self.port} was unplugged. Plug it in and try again.")
        self._wire, self.port = wire, wire.name
        self._start()

    def _present_port(self) -> str | None:
        """The board may come back under another name, and another device may take the old one."""
        return devices.port_with_serial(self._usb_serial, self.port) if self._usb_serial else self.port


def connect(port: str | None, export: Export, baud: int = BAUD) -> Link:
    """`port` is a device or a pyserial URL; None means the board that was last flashed with this export."""
    record = last_flash(export.folder)
    module = None if export.c_folder else export.name
    board = BOARDS.get(record.board) if record and port in (None, record.port) else None
    has_bootloader = bool(board and board.bootloader)
    link = Link(port or last_port(export.folder), export.fixed, module, baud, has_bootloader)
    if export.fixed.learning:
        with ExitStack() as on_failure:
            on_failure.enter_context(link).teach(0)  # or it would answer with the lessons of an earlier command
            on_failure.pop_all()
    return link
