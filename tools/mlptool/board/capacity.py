"""Whether a model fits a board, and what would fit if it does not.

Upper bounds answer at once and need no compiler. Where they say no and an image can be built, that image decides."""

from dataclasses import replace

from mlptool.board.firmware import builder_for
from mlptool_export.cores import CORES, PORTABLE
from mlptool_export.cores.footprint import constant_bytes, footprint, push_stack
from mlptool_export.cores.on_chip import cycles_on_chip
from mlptool_export.cores.plan import plan
from mlptool_export.emit.folder import Export
from mlptool_export.program.fixed_model import FixedModel
from mlptool_export.program.learning import OnlineCluster
from mlptool_export.quantize.quantizer import quantize
from mlptool_export.toolchain.elf import image_sizes
from mlptool_export.toolchain.tools import compiler
from mlptool_firmware.boards import BOARDS, RP2040, Board
from mlptool_firmware.timing import NO_WAITS, Timing
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.model.float_model import Model
from mlptool_trainer.model.formats import FORMATS

PARTS_FLASH, PARTS_RAM = 500, 24  # what the test firmware adds to take samples in parts
LESSONS_FLASH, LESSONS_RAM = 600, 40  # and to take lessons
BLOCKS_FLASH, BLOCKS_RAM = 700, 40  # and to listen
TEST_STACK = 60  # of its main, its poll and an interrupt, below the model's own frames
LINE_PADDING = 64  # the most that a stage's arrays lose by starting on a line


def needs(fixed: FixedModel, board: Board) -> tuple[int, int]:
    """Bytes of flash and of RAM, with the test firmware, its buffers and the stack."""
    return _needs(fixed, board, firmware_listens(fixed, board))


def firmware_listens(fixed: FixedModel, board: Board) -> bool:
    """Whether the test firmware has `model_listen`. A model that takes whole samples may have no room for a stream."""
    if fixed.detector is None or fixed.part_numbers:
        return fixed.detector is not None
    real = BOARDS.get(board.name, board)  # a trial build has more flash
    flash, ram = _needs(fixed, real, listens=True)
    return flash <= real.flash_bytes and ram <= real.ram_bytes


def _needs(fixed: FixedModel, board: Board, listens: bool) -> tuple[int, int]:
    flash, ram = footprint(fixed, board.chip.core)
    inputs = (fixed.part_numbers or fixed.sample_length) * fixed.input_dtype.itemsize
    if fixed.stream and fixed.part_numbers:
        flash += PARTS_FLASH
        ram = PARTS_RAM + fixed.stream.state_bytes + push_stack(fixed, board.chip.core)
    if fixed.stream and listens:
        flash, ram = flash + BLOCKS_FLASH, ram + BLOCKS_RAM
        if not fixed.part_numbers:  # the stream and a block take the place of the sample
            inputs = max(inputs, fixed.stream.state_bytes + fixed.stream.block_numbers * fixed.input_dtype.itemsize)
            ram = max(ram, BLOCKS_RAM + push_stack(fixed, board.chip.core))
    if fixed.learning:
        flash, ram = flash + LESSONS_FLASH, ram + LESSONS_RAM + 2 * (fixed.learning.value_count + fixed.look_length)
    return flash + board.chip.family.test_flash, ram + board.chip.family.test_ram + inputs + 2 * fixed.output_count


def fits(fixed: FixedModel, board: Board) -> bool:
    flash, ram = needs(fixed, board)
    return flash <= board.flash_bytes and ram <= board.ram_bytes and not _excess_stack(fixed, board)


def _excess_stack(fixed: FixedModel, board: Board) -> int:
    return 0 if board.stack_bytes is None else max(0, _stack(fixed, board) - board.stack_bytes)


def _stack(fixed: FixedModel, board: Board) -> int:
    """Of the deepest call that the test firmware makes. No image tells it."""
    streaming = push_stack(fixed, board.chip.core) if fixed.part_numbers or firmware_listens(fixed, board) else 0
    return streaming if fixed.part_numbers else max(streaming, footprint(fixed, board.chip.core).ram)


def weights_go_in_ram(fixed: FixedModel, board: Board) -> bool:
    """Where that is faster, and there is room. A Pico copies the whole model or nothing."""
    if board.chip.family is RP2040 or not board.chip.timing.wait_states:
        return False
    core = board.chip.core
    from_flash, from_ram = (cycles_on_chip(fixed, core, board.chip.timing, in_ram) for in_ram in (False, True))
    ram = needs(fixed, board)[1] + constant_bytes(plan(fixed, core)) + LINE_PADDING * len(fixed.program.operations)
    return from_ram < from_flash and ram <= board.ram_bytes


def runs_from_ram(fixed: FixedModel, board: Board) -> bool:
    """Whether the test firmware copies the model's code and weights to RAM, as the Pico's does where they fit."""
    _, ram = needs(fixed, board)
    return board.chip.family is RP2040 and ram + footprint(fixed, board.chip.core).flash <= board.ram_bytes


def timing_on(fixed: FixedModel, board: Board) -> Timing:
    return NO_WAITS if runs_from_ram(fixed, board) else board.chip.timing


def check_fit(export: Export, board: Board) -> None:
    fixed = export.fixed
    if export.core not in (None, board.chip.core, PORTABLE.name):
        raise MlptoolError(
            f"{export.folder} was exported for the core {export.core} alone, and the {board.name} has another. "
            f"Export again, with --core {board.chip.core} or without --core."
        )
    if fits(fixed, board):
        return
    flash, ram = _built_needs(export, board) or needs(fixed, board)
    excess = _excess_stack(fixed, board)
    if flash <= board.flash_bytes and ram <= board.ram_bytes and not excess:
        return
    stack = f"A sketch's stack is {excess:,} bytes too small for it. " if excess else ""
    raise MlptoolError(
        f"The model does not fit the {board.name}: with the test firmware it needs {flash:,} bytes of flash and "
        f"{ram:,} of RAM, stack included, and the board has {board.flash_bytes:,} and {board.ram_bytes:,}. "
        f"{stack}What would fit: {', or '.join(_remedies(fixed, board))}."
    )


def _built_needs(export: Export, board: Board) -> tuple[int, int] | None:
    """As `needs`, from the test firmware itself. None where that cannot be built here, or cannot help."""
    fixed, core = export.fixed, board.chip.core
    constants, reach = constant_bytes(plan(fixed, core)), CORES[core].constant_reach
    if board.fqbn or not compiler(core).command() or constants > min(board.flash_bytes, reach or constants):
        return None
    try:  # with room to spare, so that the linker gives the size and does not refuse it
        images = builder_for(board).build(export, replace(board, flash_bytes=2 * board.flash_bytes))
    except MlptoolError:  # its variables alone are too large
        return None
    return len(images[".bin"]), image_sizes(images[".elf"])[1] + TEST_STACK + _stack(fixed, board)


def _remedies(fixed: FixedModel, board: Board) -> list[str]:
    if fixed.distance:  # its clusters grow with the inputs, and --fit does not size them
        keeps_states = isinstance(fixed.learning, OnlineCluster) and fixed.learning.clusters > 1
        fewer_states = ["fewer states (`mlptool export --learn --states 1`)"] if keeps_states else []
        return [
            *fewer_states,
            "fewer inputs (`mlptool train --features statistics` for windows, or --size 16x16 for images)",
        ]
    remedies = (
        ["`mlptool export` without --learn"] if fixed.learning and fits(replace(fixed, learning=None), board) else []
    )
    if hidden := _widest_that_fits(fixed, board):
        remedies.append(f"`mlptool train --hidden {','.join(map(str, hidden))}`")
    for smaller in (form.name for form in FORMATS.values() if form.bits < fixed.format.bits):
        if fits(quantize(fixed.model, smaller, learn=bool(fixed.learning)), board):
            remedies.append(f"`mlptool export --{smaller}`")
            break
    if not remedies and not fixed.model.time_delay:
        remedies.append("fewer inputs (`mlptool train --size 16x16` for images, or a shorter --window)")
    return [*remedies, f"let `mlptool train --fit {board.name}` choose"]


def _widest_that_fits(fixed: FixedModel, board: Board) -> tuple[int, ...]:
    """The hidden layers, narrowed in proportion; empty if even single neurons are too many."""
    hidden = fixed.model.hidden
    best: tuple[int, ...] = ()
    low, high = 0, max(hidden, default=0)
    while high - low > 1:
        width = min(2 * low + 8, (low + high) // 2)  # from below, so that no large network is quantized
        trial = tuple(max(1, size * width // max(hidden)) for size in hidden)
        if fits(quantize(_narrowed(fixed.model, trial), fixed.format.name, learn=bool(fixed.learning)), board):
            low, best = width, trial
        else:
            high = width
    return best


def _narrowed(model: Model, hidden: tuple[int, ...]) -> Model:
    sizes = (model.layers[0].inputs, *hidden, model.output_count)
    layers = (
        replace(layer, weights=layer.weights[:inputs, :outputs], bias=layer.bias[:outputs], steps=None, zeros=None)
        for layer, inputs, outputs in zip(model.layers, sizes, sizes[1:], strict=False)
    )
    return replace(model, layers=tuple(layers))
