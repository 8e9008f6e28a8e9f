"""Modelled cycles: the instructions that Unicorn executes, priced from Arm's published timing tables.

A product takes one cycle, and `FlashWaits` adds the waits. With no pipeline, instructions are counted."""

import re
from functools import lru_cache
from typing import Any

import capstone
import unicorn

from mlptool.emulation.architectures import architecture_of, unicorn_cpu
from mlptool_export.cores.core import Pipeline
from mlptool_firmware.timing import Timing

MULTIPLE = re.compile(r"v?(ldm|stm|push|pop)")


class CycleClock:
    def __init__(self, core_name: str, slower_refill: int = 0) -> None:
        self.cycles = 0
        self._next_address = -1
        self._blocks: dict[tuple[int, int], int] = {}
        self._pipeline = unicorn_cpu(core_name).pipeline
        self._refill = self._pipeline.stages - 1 + slower_refill if self._pipeline else 0
        self._decoder = capstone.Cs(*architecture_of(core_name).capstone_mode)

    def attach(self, cpu: Any, begin: int = 1, end: int = 0) -> None:
        """Counts the code from `begin` to `end`; by default, all of it."""
        cpu.hook_add(unicorn.UC_HOOK_BLOCK, self._enter_block, None, begin, end)

    def _enter_block(self, cpu: Any, address: int, size: int, _data: object) -> None:
        cost = self._blocks.get((address, size))
        if cost is None:
            code = self._decoder.disasm_lite(bytes(cpu.mem_read(address, size)), address)
            cost = self._blocks[address, size] = self._cost([(name, operands) for _, _, name, operands in code])
        self.cycles += cost if address == self._next_address else cost + self._refill
        self._next_address = address + size

    def _cost(self, block: list[tuple[str, str]]) -> int:
        if self._pipeline is None:
            return len(block)
        if self._pipeline.stages == 2:
            return sum(_two_stage(*instruction) for instruction in block)
        before = [("", ""), *block]
        return sum(_three_stage(self._pipeline, *now, *last) for now, last in zip(block, before, strict=False))


class FlashWaits:
    """The cycles that a chip waits for the data that it reads from flash. Fetching code is taken to be free."""

    def __init__(self, timing: Timing) -> None:
        self._timing = timing
        # The chip's cache drops the line that was used longest ago, as this one does, which also counts its misses.
        self._fetch = lru_cache(timing.cached_lines)(int)

    @property
    def cycles(self) -> int:
        return self._fetch.cache_info().misses * self._timing.wait_states

    def attach(self, cpu: Any, flash_end: int) -> None:
        cpu.hook_add(unicorn.UC_HOOK_MEM_READ, self._read, None, 0, flash_end - 1)

    def _read(self, _cpu: Any, _access: int, address: int, size: int, _value: int, _data: object) -> None:
        line_bytes = self._timing.line_bytes
        for line in range(address // line_bytes, (address + size - 1) // line_bytes + 1):
            self._fetch(line)


def _registers(operands: str) -> int:
    return len(operands[operands.index("{") :].split(","))


def _two_stage(name: str, operands: str) -> int:
    if MULTIPLE.match(name):
        return 1 + _registers(operands) + operands.endswith("pc}")
    return 2 if name == "bl" or name[:3] in ("ldr", "str") else 1


def _three_stage(pipeline: Pipeline, name: str, operands: str, last_name: str, last_operands: str) -> int:
    if MULTIPLE.match(name):
        return 1 + _registers(operands)
    for prefix, cycles in pipeline.slow.items():
        if name.startswith(prefix):
            return cycles
    if not re.match("v?(ldr|str)", name):
        return 1
    # A transfer overlaps the load before it, unless it needs that load for its address.
    address = re.findall(r"[\[ ](r\d+|s[blp]|fp|ip|lr|pc)\b", operands[operands.index("[") : operands.index("]")])
    if re.match("v?ldr(?!d)", last_name) and last_operands.split(",")[0] not in address:
        return 1
    has_index_register = len(address) == 2
    return 2 if "ldr" in name or has_index_register else 1
