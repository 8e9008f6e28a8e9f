"""Whether a model fits a board, and what would fit if it does not.

An estimate answers at once where it leaves no doubt. Otherwise the test firmware is built, and its image decides."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from tempfile import TemporaryDirectory

from mlptool.board.firmware import builder_for
from mlptool.emulation.sizes import sizes
from mlptool_export.cores import PORTABLE
from mlptool_export.cores.footprint import Footprint, code_bytes, constant_bytes, footprint, is_in_reach
from mlptool_export.cores.on_chip import cycles_on_chip
from mlptool_export.cores.plan import plan
from mlptool_export.emit.folder import Export, export, load_export
from mlptool_export.program.fixed_model import FixedModel
from mlptool_export.program.learning import OnlineCluster
from mlptool_export.quantize.quantizer import quantize
from mlptool_export.toolchain.elf import image_sizes
from mlptool_export.toolchain.tools import can_compile
from mlptool_firmware.boards import BOARDS, RP2040, Board
from mlptool_firmware.timing import NO_WAITS, Timing
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.model.float_model import Model
from mlptool_trainer.model.formats import FORMATS

EXTRA_FLASH, EXTRA_RAM = 600, 40  # what the test firmware adds for each of: samples in parts, listening, lessons
TEST_STACK = 60  # of its main, its poll and an interrupt, below the model's own frames
LINE_PADDING = 64  # the most that a stage's arrays lose by starting on a line


@lru_cache
def needs(fixed: FixedModel, board: Board, exported: Export | None = None) -> Footprint:
    """With the test firmware, its buffers and the stack. They are built only if the estimate is near a limit."""
    estimate, code = estimated_needs(fixed, board), code_bytes(fixed)
    surely_fits = estimate.flash + code <= board.flash_bytes and estimate.ram <= board.ram_bytes
    surely_not = estimate.flash - code > board.flash_bytes or estimate.ram > 2 * board.ram_bytes
    return estimate if surely_fits or surely_not else built_needs(fixed, board, exported)


def estimated_needs(fixed: FixedModel, board: Board, listens: bool | None = None) -> Footprint:
    listens = firmware_listens(fixed, board) if listens is None else listens
    family, item_bytes = board.chip.family, fixed.input_dtype.itemsize
    buffers = (fixed.part_numbers or fixed.sample_length) * item_bytes
    if fixed.stream and fixed.part_numbers:
        buffers += fixed.stream.state_bytes
    elif fixed.stream and listens:  # the stream and a block take the place of the sample
        buffers = max(buffers, fixed.stream.state_bytes + fixed.stream.block_numbers * item_bytes)
    buffers += 2 * fixed.output_count + (2 * (fixed.learning.value_count + fixed.look_length) if fixed.learning else 0)
    extras = bool(fixed.part_numbers) + listens + bool(fixed.learning)
    flash = footprint(fixed, board.chip.core).flash + family.test_flash + EXTRA_FLASH * extras
    return Footprint(flash, family.test_ram + EXTRA_RAM * extras + buffers + _stack(fixed, board, listens))


def built_needs(fixed: FixedModel, board: Board, exported: Export | None = None) -> Footprint:
    """From the test firmware, of these files or of a fresh export. Where it cannot be built, the estimate."""
    core = board.chip.core
    if board.fqbn or not can_compile(core) or not is_in_reach(fixed, core):
        return estimated_needs(fixed, board)
    with TemporaryDirectory() as scratch:
        if exported is None:
            export(fixed, scratch, core=core)
        roomy = replace(board, flash_bytes=2 * board.flash_bytes)  # so that the linker gives the size
        try:
            images = builder_for(board).build(exported or load_export(scratch), roomy)
        except MlptoolError:  # its variables alone are too large
            return estimated_needs(fixed, board)
    static = image_sizes(images[".elf"])[1]
    if weights_go_in_ram(fixed, board):  # which is only done where there is room
        static -= constant_bytes(plan(fixed, core))
    stack = _stack(fixed, board, firmware_listens(fixed, board), sizes)
    return Footprint(len(images[".bin"]), static + TEST_STACK + stack, flash_is_built=True)


def firmware_listens(fixed: FixedModel, board: Board) -> bool:
    """Whether the test firmware has `model_listen`. A model that takes whole samples may have no room for a stream."""
    if fixed.detector is None or fixed.part_numbers:
        return fixed.detector is not None
    real = BOARDS.get(board.name, board)  # a trial build has more flash
    return _is_within(estimated_needs(fixed, real, listens=True), real)


def fits(fixed: FixedModel, board: Board, need: Footprint | None = None) -> bool:
    return _is_within(need or needs(fixed, board), board) and not _excess_stack(fixed, board)


def _is_within(need: Footprint, board: Board) -> bool:
    return need.flash <= board.flash_bytes and need.ram <= board.ram_bytes


def _excess_stack(fixed: FixedModel, board: Board) -> int:
    if board.stack_bytes is None:
        return 0
    return max(0, _stack(fixed, board, firmware_listens(fixed, board)) - board.stack_bytes)


def _stack(
    fixed: FixedModel, board: Board, listens: bool, size: Callable[[FixedModel, str, bool], Footprint] = footprint
) -> int:
    """Of the deepest call that the test firmware makes."""
    core, streaming = board.chip.core, 0
    if fixed.stream and (fixed.part_numbers or listens):
        streaming = size(fixed, core, True).ram - fixed.stream.state_bytes
    return streaming if fixed.part_numbers else max(streaming, size(fixed, core, False).ram)


def weights_go_in_ram(fixed: FixedModel, board: Board) -> bool:
    """Where that is faster, and there is room. A Pico copies the whole model or nothing."""
    if board.chip.family is RP2040 or not board.chip.timing.wait_states:
        return False
    core = board.chip.core
    from_flash, from_ram = (cycles_on_chip(fixed, core, board.chip.timing, in_ram) for in_ram in (False, True))
    ram = (
        estimated_needs(fixed, board).ram
        + constant_bytes(plan(fixed, core))
        + LINE_PADDING * len(fixed.program.operations)
    )
    return from_ram < from_flash and ram <= board.ram_bytes


def runs_from_ram(fixed: FixedModel, board: Board) -> bool:
    """Whether the test firmware copies the model's code and weights to RAM, as the Pico's does where they fit."""
    if board.chip.family is not RP2040:
        return False
    model = footprint(fixed, board.chip.core).flash + code_bytes(fixed)  # with room for twice the estimated code
    return estimated_needs(fixed, board).ram + model <= board.ram_bytes


def timing_on(fixed: FixedModel, board: Board) -> Timing:
    return NO_WAITS if runs_from_ram(fixed, board) else board.chip.timing


def check_fit(exported: Export, board: Board) -> None:
    fixed = exported.fixed
    if exported.core not in (None, board.chip.core, PORTABLE.name):
        raise MlptoolError(
            f"{exported.folder} was exported for the core {exported.core} alone, and the {board.name} has another. "
            f"Export again, with --core {board.chip.core} or without --core."
        )
    need = needs(fixed, board, exported)
    if fits(fixed, board, need):
        return
    excess, about = _excess_stack(fixed, board), "" if need.flash_is_built else "an estimated "
    stack = f"A sketch's stack is {excess:,} bytes too small for it. " if excess else ""
    raise MlptoolError(
        f"The model does not fit the {board.name}: with the test firmware it needs {about}{need.flash:,} bytes of "
        f"flash and {need.ram:,} of RAM, stack included, and the board has {board.flash_bytes:,} and "
        f"{board.ram_bytes:,}. {stack}What would fit: {', or '.join(_remedies(fixed, board))}."
    )


def _remedies(fixed: FixedModel, board: Board) -> list[str]:
    if fixed.distance:  # its clusters grow with the inputs, and --fit does not size them
        keeps_states = isinstance(fixed.learning, OnlineCluster) and fixed.learning.clusters > 1
        fewer_states = ["fewer states (`mlptool export --learn --states 1`)"] if keeps_states else []
        return [
            *fewer_states,
            "fewer inputs (`mlptool train --features statistics` for windows, or --size 16x16 for images)",
        ]
    remedies = (
        ["`mlptool export` without --learn"]
        if fixed.learning and _would_fit(replace(fixed, learning=None), board)
        else []
    )
    if hidden := _widest_that_fits(fixed, board):
        remedies.append(f"`mlptool train --hidden {','.join(map(str, hidden))}`")
    for smaller in (form.name for form in FORMATS.values() if form.bits < fixed.format.bits):
        if _would_fit(quantize(fixed.model, smaller, learn=bool(fixed.learning)), board):
            remedies.append(f"`mlptool export --{smaller}`")
            break
    if not remedies and not fixed.model.time_delay:
        remedies.append("fewer inputs (`mlptool train --size 16x16` for images, or a shorter --window)")
    return [*remedies, f"let `mlptool train --fit {board.name}` choose"]


def _would_fit(fixed: FixedModel, board: Board) -> bool:
    """By the estimate alone, so that a refusal comes at once."""
    return fits(fixed, board, estimated_needs(fixed, board))


def _widest_that_fits(fixed: FixedModel, board: Board) -> tuple[int, ...]:
    """The hidden layers, narrowed in proportion; empty if even single neurons are too many."""
    hidden = fixed.model.hidden
    best: tuple[int, ...] = ()
    low, high = 0, max(hidden, default=0)
    while high - low > 1:
        width = min(2 * low + 8, (low + high) // 2)  # from below, so that no large network is quantized
        trial = tuple(max(1, size * width // max(hidden)) for size in hidden)
        if _would_fit(quantize(_narrowed(fixed.model, trial), fixed.format.name, learn=bool(fixed.learning)), board):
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
