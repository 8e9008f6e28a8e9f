"""pyserial looks for this module by name when it opens a virtual:// URL."""

import time
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import parse_qs, urlsplit

import serial

from mlptool_export.toolchain.tools import UNICORN, require
from mlptool_firmware.boards import BOARDS
from mlptool_trainer.errors import MlptoolError

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


class Serial(serial.SerialBase):
    """The core runs while the host writes, until it has nothing left to do, so no thread is needed."""

    def open(self) -> None:
        url = urlsplit(self.port or "")
        board, images = BOARDS.get(url.netloc), parse_qs(url.query).get("image")
        if board is None or not board.emulated or not images:
            raise ValueError("write it as virtual://virtual-m0?image=FILE.elf")
        if not Path(images[0]).is_file():
            raise MlptoolError(f"There is no firmware image {images[0]}. Run `mlptool flash`.")
        require(UNICORN)
        from mlptool.emulation.virtual.machine import Machine

        self._machine = Machine(board, Path(images[0]))
        self._received = bytearray(self._machine.exchange(b""))
        self.is_open = True

    def close(self) -> None:
        if self.is_open:
            self._machine.close()
        self.is_open = False

    def _reconfigure_port(self) -> None:
        """An emulated UART works at any setting."""

    def _update_rts_state(self) -> None:
        """It has no control lines."""

    _update_dtr_state = _update_rts_state

    def reset_input_buffer(self) -> None:
        self._received.clear()

    def reset_output_buffer(self) -> None:
        """Nothing waits: `write` hands over every byte."""

    @property
    def in_waiting(self) -> int:
        return len(self._received)

    def read(self, size: int = 1, /) -> bytes:
        if not self._received:
            time.sleep(self.timeout or 0)
        data = bytes(self._received[:size])
        del self._received[:size]
        return data

    def write(self, data: "ReadableBuffer", /) -> int:
        sent = bytes(data)
        self._received += self._machine.exchange(sent)
        return len(sent)
