"""The serial test program's C files, bound to one model."""

from pathlib import Path
from string import Template

from mlptool_export.program.fixed_model import FixedModel
from mlptool_firmware import ROOT


def fill(template: Path, **values: object) -> str:
    return Template(template.read_text(encoding="utf-8")).substitute(values)


def serial_test_files(fixed: FixedModel, name: str, listens: bool = True) -> dict[str, str]:
    values = {"name": name, "NAME": name.upper(), "part": fixed.part_numbers, "learns": int(bool(fixed.learning))}
    values["block"] = fixed.stream.block_numbers if fixed.stream and listens else 0
    return {path.name: fill(path, **values) for path in sorted((ROOT / "serial_test").glob("*.[ch]"))}
