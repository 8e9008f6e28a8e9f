"""Running an export on MicroPython's Unix port, and on the micro:bit's firmware in QEMU."""

import ast
import subprocess
from contextlib import contextmanager

import serial

from mlptool_export.emit.micropython import runtime_module
from mlptool_export.emit.micropython_archive import BLOCK_BYTES, sections_of
from support.emulators import MICROBIT_MICROPYTHON, qemu


def add_serial_test(folder):
    """As `flash` does."""
    (folder / "mlp_serial.py").write_text(runtime_module("mlp_serial.py"))


def thumb_image(folder, core):
    return sections_of((folder / "model.bin").read_bytes())[core][BLOCK_BYTES:]


def on_unix(folder, script, heap="2M"):
    """The value that the script prints."""
    (folder / "script.py").write_text(script)
    done = subprocess.run(
        ["micropython", "-X", f"heapsize={heap}", "-m", "script"], cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return ast.literal_eval(done.stdout)


class Microbit:
    """Types in paste mode, and waits for each echo: QEMU does not pace bytes, and the board keeps only 64."""

    def __init__(self, port):
        self.port = port
        port.timeout = 0.3
        for attempt in range(100):  # what is typed while it starts is lost
            port.write(b"\r%d + 1000\r" % attempt)
            ending = b"\n%d\r\n>>> " % (attempt + 1000)
            if port.read_until(ending).endswith(ending):
                break
        port.timeout = 30

    def _until(self, ending):
        text = self.port.read_until(ending)
        assert text.endswith(ending), text
        return text[: -len(ending)]

    def run(self, script):
        """The value that the script prints."""
        self.port.write(b"\x05")
        self._until(b"=== ")
        text = script.encode().replace(b"\n", b"\r")
        for start in range(0, len(text), 48):
            piece = text[start : start + 48]
            self.port.write(piece)
            self._until(piece.replace(b"\r", b"\r\n=== "))
        self.port.write(b"\x04")
        output = self._until(b">>> ").decode().strip()
        assert "Error" not in output, output
        return ast.literal_eval(output or "None")

    def put(self, path):
        self.restart()  # for the heap
        data = path.read_bytes()
        self.run(f"f = open({path.name!r}, 'wb')")
        for start in range(0, len(data), 128):
            self.run(f"f.write({data[start : start + 128]!r})")
        self.run("f.close()")

    def restart(self):
        self.port.write(b"\x04")
        self._until(b"information.\r\n>>> ")


@contextmanager
def microbit(*options):
    with qemu("microbit", MICROBIT_MICROPYTHON, *options) as name, serial.Serial(name) as port:
        yield Microbit(port)
