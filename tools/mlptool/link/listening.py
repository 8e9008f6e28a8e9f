"""Listening to whatever a sketch prints. Nothing is sent to the board."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing

from mlptool.board import devices
from mlptool.link.wire import PortLost, Wire
from mlptool_trainer.data.logs.log import Log, Readings
from mlptool_trainer.data.logs.stream import LINES_TO_TELL, ArrivalRate, LogStream
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.wording import quoted

PATIENCE_SECONDS = 30.0  # for the first readings; a board may restart and calibrate when its port is opened
_GATHERING_SECONDS = 0.05  # so that a fast stream is parsed in blocks, and not byte by byte
_PAUSE_SECONDS = 3.0  # after so long, fewer readings are enough to tell the shape of a slow stream
_FEWEST_READINGS = 3


class Listener:
    """Its readings end after `seconds`, when `stop` is called, or when the port goes away; `ending` says which."""

    def __init__(self, port: str | None, baud: int, seconds: float | None, decimal: str | None) -> None:
        if seconds is not None and not seconds > 0:
            raise MlptoolError(f"the seconds must be more than 0, not {seconds}")
        self.port = port or _only_port()
        self.ending: str | None = None  # "time", "stopped" or "unplugged"
        self.stream = LogStream(self.port, decimal)
        self._baud, self._seconds = baud, seconds
        self._first_line_at: float | None = None
        self._last_reading_at = 0.0
        self._arrivals = ArrivalRate()

    @property
    def log(self) -> Log:
        assert self.stream.log
        return self.stream.log

    @property
    def elapsed(self) -> float:
        """From the first line to the last reading."""
        return self._last_reading_at - self._first_line_at if self._first_line_at else 0.0

    def stop(self) -> None:
        self.ending = "stopped"

    @property
    def rate(self) -> float | None:
        """At which the readings arrive, once that is known."""
        return self._arrivals.rate

    def readings(self, check: Callable[[Log], object]) -> Iterator[Readings]:
        """Those of a log that `check` does not refuse. `log` changes if the first lines were a calibration."""
        log, refusal = None, None
        for readings in self._all_readings():
            if self.log is not log:
                if log:
                    self._first_line_at = self._last_reading_at  # the seconds count from the real readings
                log, refusal, self._arrivals = self.log, None, ArrivalRate()
                try:
                    check(log)
                except MlptoolError as error:
                    refusal = error
            else:  # the first readings were held back, so they are not timed
                self._arrivals.add(len(readings), self._last_reading_at)
            if refusal is None:
                yield readings
            elif self.stream.count >= LINES_TO_TELL or self.elapsed > PATIENCE_SECONDS:
                break
        if refusal:
            raise refusal

    def _all_readings(self) -> Iterator[Readings]:
        with closing(Wire(self.port, self._baud)) as wire:
            opened = time.monotonic()
            while not self.ending:
                readings, now = self.stream.feed(self._gather(wire)), time.monotonic()
                if self._first_line_at is None and self.stream.last_line:
                    self._first_line_at = now
                if not self.stream.log and now > (self._first_line_at or now) + _PAUSE_SECONDS:
                    readings = self.stream.settle(_FEWEST_READINGS)
                if readings:
                    self._last_reading_at = now
                    yield readings
                is_overdue = not self.stream.log and now > opened + PATIENCE_SECONDS and self.stream.last_line
                if is_overdue or (self._seconds and now > (self._first_line_at or opened) + self._seconds):
                    self.ending = self.ending or "time"
        if readings := self.stream.finish():
            self._last_reading_at = time.monotonic()
            yield readings
        if not self.stream.log:
            raise MlptoolError(self._why_nothing())

    def _gather(self, wire: Wire) -> bytes:
        data, deadline = bytearray(), time.monotonic() + _GATHERING_SECONDS
        try:
            while time.monotonic() < deadline:
                wire.receive()
                data += wire.unread
                wire.unread.clear()
        except PortLost:
            self.ending = "unplugged"
        return bytes(data)

    def _why_nothing(self) -> str:
        line = self.stream.last_line
        if not line and not self.stream.left_out.damaged:
            return f"{self.port} sent nothing. Does the sketch print its readings, a line for each?"
        if "\ufffd" in line or not line:
            return f"{self.port} sent no lines of text. Does the sketch use {self._baud} baud? If not, give --baud."
        return f"{self.port} sent no readings: its lines, such as {quoted(line)}, share no shape with numbers in it."


def _only_port() -> str:
    ports = devices.usb_ports()
    if len(ports) != 1:
        raise MlptoolError(f"Name the board's port with --port{devices.port_hint()}.")
    return ports[0].device
