"""What `--fit` must stay within, and what a model costs."""

import re
from dataclasses import dataclass, replace

from mlptool.board.capacity import built_needs, estimated_needs, timing_on
from mlptool_export.cores.on_chip import cycles_on_chip
from mlptool_export.quantize.quantizer import quantize
from mlptool_firmware.boards import BOARDS, Board
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.model.float_model import Model

TIMING_BOARD = "virtual-m0"  # where a time without a board applies
TIME_TRUST = 0.8  # the share of a time budget that an estimate may use, since it can be a fifth too low
BYTES = {"": 1, "b": 1, "bytes": 1, "k": 1000, "kb": 1000, "kib": 1024, "mb": 1000**2}
MILLISECONDS = {"ms": 1.0, "us": 1e-3, "\u00b5s": 1e-3}


@dataclass(frozen=True)
class Demands:
    parameter_bytes: int
    flash: int  # with the test firmware
    ram: int
    milliseconds: float  # estimated, for a typical sample
    busy_share: float | None  # of the processor, estimated, while it listens; None without a stream of a known rate
    is_built: bool = False  # whether flash and RAM are those of an image, and not estimates


@dataclass(frozen=True)
class Budget:
    board: Board | None = None
    parameter_bytes: int | None = None
    milliseconds: float | None = None
    busy_share: float | None = None

    @classmethod
    def parse(cls, text: str) -> "Budget":
        """A board, a size, a time, a share of the processor, or several of them with commas between: "uno,15ms"."""
        budget = cls()
        for part in re.sub(r"(?<=\d),(?=\d{3}(?!\d|\s*.s))", "", text.lower()).split(","):  # 12,608 is one number
            match = re.fullmatch(r"(\d{1,12}\.?\d*|\.\d+)\s*(\S*)", part := part.strip())
            if part in BOARDS and budget.board is None:
                budget = replace(budget, board=BOARDS[part])
            elif match and match[2] in BYTES and budget.parameter_bytes is None:
                budget = replace(budget, parameter_bytes=int(float(match[1]) * BYTES[match[2]]))
            elif match and match[2] in MILLISECONDS and budget.milliseconds is None:
                budget = replace(budget, milliseconds=float(match[1]) * MILLISECONDS[match[2]])
            elif match and match[2] == "%" and budget.busy_share is None:
                budget = replace(budget, busy_share=float(match[1]) / 100)
            else:
                raise MlptoolError(
                    f"cannot fit {part!r}: give a size (12kB), a time (15ms), a share of the processor (10%) "
                    f"or a board ({', '.join(BOARDS)})"
                )
        return budget

    def __str__(self) -> str:
        parts = [] if self.board is None else [f"the flash and RAM of {self.board.name}"]
        if self.parameter_bytes is not None:
            parts.append(f"{self.parameter_bytes:,} bytes of parameters")
        if self.milliseconds is not None:
            parts.append(f"{self.milliseconds:g} ms on {self.target.name}")
        if self.busy_share is not None:
            parts.append(f"{100 * self.busy_share:g}% of the processor of {self.target.name}")
        return " and ".join(parts)

    @property
    def target(self) -> Board:
        return self.board or BOARDS[TIMING_BOARD]

    def cost(self, model: Model, build: bool = False) -> Demands:
        """With `build`, flash and RAM come from the test firmware, if it can be built here."""
        fixed, board = quantize(model), self.target
        cycles = cycles_on_chip(fixed, board.chip.core, timing_on(fixed, board))
        rate, share = model.sample_format.rate, None
        if rate and fixed.stream:
            step_cycles = cycles_on_chip(fixed, board.chip.core, timing_on(fixed, board), step=fixed.stream.step)
            share = step_cycles * rate / fixed.stream.step / board.clock_hz
        elif self.busy_share is not None:
            raise MlptoolError("a share of the processor needs sound, or a log with --window and a known rate")
        need, milliseconds = (built_needs if build else estimated_needs)(fixed, board), 1000 * cycles / board.clock_hz
        return Demands(fixed.parameter_bytes, need.flash, need.ram, milliseconds, share, need.flash_is_built)

    def allows(self, cost: Demands, margin: float = 0.0) -> bool:
        """`margin` is the share of the flash and the time to keep free, since training moves both a little."""
        board = self.board
        return (
            (board is None or (cost.flash <= board.flash_bytes * (1 - margin) and cost.ram <= board.ram_bytes))
            and (self.parameter_bytes is None or cost.parameter_bytes <= self.parameter_bytes)
            and (self.milliseconds is None or cost.milliseconds <= self.milliseconds * (TIME_TRUST - margin))
            and (self.busy_share is None or (cost.busy_share or 0) <= self.busy_share * (TIME_TRUST - margin))
        )
