"""A Cortex-M core in Unicorn, with the UART and the timer that ports/virtual.c expects."""

import signal
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from unicorn import UC_PROT_EXEC, UC_PROT_READ, UcError, arm_const

from mlptool.emulation.architectures import new_cpu
from mlptool.emulation.cycle_model import CycleClock
from mlptool_export.toolchain.elf import read_image
from mlptool_firmware.boards import Board
from mlptool_trainer.errors import MlptoolError

RAM, UART, TIMER = 0x2000_0000, 0x4000_0000, 0x4001_0000
PAGE = 4096
QUEUE_BYTES = 4096
COUNTS = struct.Struct("<3I")  # received, taken, sent
RECEIVED = UART + COUNTS.size
SENT = RECEIVED + QUEUE_BYTES
WFI = b"\x30\xbf"
LONGEST_RUN_SECONDS = 60


@contextmanager
def _ctrl_c_deferred() -> Iterator[None]:
    """ctypes swallows a KeyboardInterrupt that strikes as one of Unicorn's callbacks begins."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    pressed = []
    handler = signal.signal(signal.SIGINT, lambda *_: pressed.append(True))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if pressed:
            signal.raise_signal(signal.SIGINT)


class Machine:
    def __init__(self, board: Board, image_path: Path) -> None:
        image = read_image(image_path)
        if "mlp_timed_start" not in image.symbols or image.origin != board.chip.family.flash_origin:
            raise MlptoolError(f"{image_path} is not firmware for {board.name}. Run `mlptool flash`.")
        self._cpu = cpu = new_cpu(board.chip.core)
        cpu.mem_map(image.origin, board.flash_bytes, UC_PROT_READ | UC_PROT_EXEC)
        cpu.mem_write(image.origin, image.contents)
        cpu.mem_map(RAM, board.ram_bytes)
        cpu.mem_map(UART, 3 * PAGE)

        clock = CycleClock(board.chip.core)
        clock.attach(cpu, image.symbols["mlp_timed_start"], image.symbols["mlp_timed_end"])
        cpu.mmio_map(TIMER, PAGE, lambda *_: clock.cycles * 1_000_000 // board.clock_hz % 2**32, None, None, None)

        stack, self._next = struct.unpack_from("<2I", image.contents)
        cpu.reg_write(arm_const.UC_ARM_REG_SP, stack)
        self._runs, self._closed = 0, threading.Event()
        threading.Thread(target=self._watchdog, daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def exchange(self, data: bytes) -> bytes:
        """Hands `data` to the UART, runs until the firmware waits for more, and returns what it sent."""
        output = bytearray()
        while True:
            self._cpu.mem_write(UART, COUNTS.pack(min(len(data), QUEUE_BYTES), 0, 0))
            self._cpu.mem_write(RECEIVED, data[:QUEUE_BYTES])
            self._run_until_asleep()
            _, taken, sent = COUNTS.unpack(self._cpu.mem_read(UART, COUNTS.size))
            output += self._cpu.mem_read(SENT, sent)
            data = data[taken:]
            if not data and sent < QUEUE_BYTES:
                return bytes(output)

    def _watchdog(self) -> None:
        """Stops firmware that hangs. Unicorn's own timeout starts a thread for each run, which is far slower."""
        runs_before = None
        while not self._closed.wait(LONGEST_RUN_SECONDS):
            if self._runs == runs_before:
                self._cpu.emu_stop()
            runs_before = self._runs

    def _run_until_asleep(self) -> None:
        self._runs += 1
        try:
            with _ctrl_c_deferred():
                self._cpu.emu_start(self._next | 1, 0xFFFF_FFFE)
        except UcError as error:
            address = self._cpu.reg_read(arm_const.UC_ARM_REG_PC)
            raise MlptoolError(f"The emulated core faulted at {address:#x}: {error}") from error
        self._next = self._cpu.reg_read(arm_const.UC_ARM_REG_PC)
        if self._cpu.mem_read(self._next - len(WFI), len(WFI)) != WFI:
            raise MlptoolError(f"The emulated core was still busy after {LONGEST_RUN_SECONDS} s, at {self._next:#x}.")
