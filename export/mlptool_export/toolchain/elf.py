"""Reading a linked image."""

from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from mlptool_trainer.errors import MlptoolError


@dataclass(frozen=True)
class Image:
    origin: int
    contents: bytes  # as they lie in flash
    symbols: dict[str, int]


def read_image(path: Path) -> Image:
    with path.open("rb") as file:
        try:
            elf = ELFFile(file)
            pieces = sorted((part["p_paddr"], part.data()) for part in elf.iter_segments("PT_LOAD") if part["p_filesz"])
            tables = [section for section in elf.iter_sections() if isinstance(section, SymbolTableSection)]
            symbols = {symbol.name: symbol["st_value"] for table in tables for symbol in table.iter_symbols()}
            origin = pieces[0][0]
        except (ELFError, IndexError) as error:
            raise MlptoolError(f"{path} is not a firmware image: {error}") from error
    contents = b""
    for address, data in pieces:
        contents = contents.ljust(address - origin, b"\xff") + data
    return Image(origin, contents, symbols)


def image_sizes(elf: bytes) -> tuple[int, int]:
    """Bytes of flash, and of static RAM."""
    placed = [section for section in ELFFile(BytesIO(elf)).iter_sections() if section["sh_flags"] & SH_FLAGS.SHF_ALLOC]
    flash = sum(section["sh_size"] for section in placed if section["sh_type"] != "SHT_NOBITS")
    return flash, sum(section["sh_size"] for section in placed if section.name in (".data", ".bss"))
