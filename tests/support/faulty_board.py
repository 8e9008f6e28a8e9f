"""The virtual board behind a pty, with a cable that a test can spoil."""

import os
import pty
import select
import threading
import tty

from mlptool.emulation.virtual.machine import Machine
from mlptool_firmware.boards import BOARDS


class FaultyBoard:
    """`to_board` and `to_host` see all bytes, and return what arrives of them."""

    def __init__(self, image, port, to_board=bytes, to_host=bytes):
        self.image, self.port, self.to_board, self.to_host = image, port, to_board, to_host
        self._thread = self._machine = None

    def __enter__(self):
        self._near, self._far = pty.openpty()
        tty.setraw(self._far)
        self.reset()
        self._plugged = True
        self._thread = threading.Thread(target=self._serve)
        self._thread.start()
        self.port.symlink_to(os.ttyname(self._far))
        return self

    def __exit__(self, *_):
        if self._plugged:
            self._plugged = False
            self._thread.join()
            self._machine.close()
            self.port.unlink()
            os.close(self._near)
            os.close(self._far)

    plug_in, unplug = __enter__, __exit__

    def reset(self):
        if self._machine:
            self._machine.close()
        self._machine = Machine(BOARDS["virtual-m0"], self.image)

    def _serve(self):
        while self._plugged:
            ready, _, _ = select.select([self._near], [], [], 0.01)
            data = self.to_board(os.read(self._near, 4096)) if ready else b""
            os.write(self._near, self.to_host(self._machine.exchange(data)))
