"""mlptool bench"""

import math
from pathlib import Path
from typing import Any

import click

from mlptool.cli.options import PATH, board_option, build_option, json_option, old_export_option
from mlptool.cli.terminal import Terminal
from mlptool.emulation.calls import simavr_obstacle
from mlptool.workflows.bench import BenchResult, bench
from mlptool.workflows.shared.command_lines import build_words, command_line
from mlptool_export.cores import CORES
from mlptool_export.cores.core import SimavrChip, UnicornCpu
from mlptool_export.cores.on_chip import WEIGHTS_IN_RAM
from mlptool_firmware.boards import BOARDS, MHZ, Board
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.wording import counted


@click.command("bench")
@board_option("See `mlptool boards`.")
@click.option("--data", type=PATH, help="Samples to time, instead of the held-out ones.")
@build_option
@old_export_option
@json_option
def command(build: Path, terminal: Terminal, **options: Any) -> None:
    """Compile the exported files for a board and count their cycles in an emulator.

    \b
    Examples:
      mlptool bench
      mlptool bench --board uno
    """
    result = bench(build, **options, reporter=terminal)
    board = BOARDS[result.board]
    terminal.say(f"{result.fixed.title} on {board.name} ({board.chip.processor} at {board.clock_hz / MHZ:g} MHz)")
    over = f", over {result.samples} of {result.samples_description}" if result.samples else ""
    terminal.facts(
        {
            "Mean": f"{result.mean_cycles:,.0f} cycles, {result.mean_microseconds:,.1f} us{over}",
            "Worst case": f"{result.worst_cycles:,} cycles, {result.worst_microseconds:,.1f} us, for any input",
            "Flash": f"{result.flash_bytes:,} B of {board.flash_bytes:,}",
            "RAM": f"{result.ram_bytes:,} B of {board.ram_bytes:,}, all stack",
        }
        | _stream_facts(result, board.clock_hz)
        | _ram_facts(result, board.clock_hz)
    )
    terminal.say(_basis(result, board))
    if result.mismatches:
        terminal.result(result)
        raise MlptoolError(f"{result.mismatches:,} results differ from the host's. Were the exported files edited?")
    terminal.suggest(command_line("flash", "--board", board.name, *build_words(build)))
    terminal.result(result)


def _basis(result: BenchResult, board: Board) -> str:
    core = CORES[result.core]
    if result.basis == "emulated":
        return "Cycles are emulated, by simavr."
    if result.basis == "estimated" and isinstance(core.emulator, SimavrChip):
        return f"The times are rough estimates. {simavr_obstacle(result.fixed)}"
    if result.basis == "estimated":
        pace = board.chip.timing.least_factor
        return f"These are rough estimates, at a mean of {pace:g} cycles an instruction, and with the waits for flash."
    states = board.chip.timing.wait_states
    waits = f"{counted(states, 'wait state')} for flash" if states else "flash that never waits"
    if result.runs_from_ram:
        waits = "code and weights in RAM, where `flash` puts them"
    if isinstance(core.emulator, UnicornCpu) and core.emulator.pipeline is None:
        return f"Cycles are modelled as one for each instruction, with {waits}. The chip takes more."
    return f"Cycles are modelled from Arm's timing tables for the {core.title}, with {waits}."


def _ram_facts(result: BenchResult, clock_hz: int) -> dict[str, str]:
    if (cost := result.with_weights_in_ram) is None:
        return {}
    return {
        "Weights in RAM": f"{cost.mean_cycles:,.0f} cycles, {1e6 * cost.mean_cycles / clock_hz:,.1f} us, and at worst "
        f"{cost.worst_cycles:,} cycles, in {cost.ram_bytes:,} B of RAM. `flash` builds it so, with {WEIGHTS_IN_RAM}"
    }


def _stream_facts(result: BenchResult, clock_hz: int) -> dict[str, str]:
    if (stream := result.stream) is None:
        return {}
    keeping_up = f"it keeps up with {clock_hz * stream.step / stream.step_cycles:,.0f} readings a second"
    if result.busy_share is not None:
        keeping_up = f"{result.busy_share:.1%} of the processor at {result.fixed.model.sample_format.rate:,} Hz"
    facts = {"Stream": f"{stream.step_cycles:,.0f} cycles for each step of {stream.step:,} readings; {keeping_up}"}
    if cycles := stream.longest_call_cycles:
        rate, seconds = result.fixed.model.sample_format.rate, cycles / clock_hz
        waiting = f"; your buffer must take {counted(math.ceil(seconds * rate), 'reading')} meanwhile" if rate else ""
        facts["Longest call"] = f"{cycles:,} cycles, {1e6 * seconds:,.0f} us in model_listen, for any block{waiting}"
    return facts | {
        "Stream RAM": f"{stream.ram_bytes:,} B, of which {stream.state_bytes:,} are its state and the rest stack",
    }
