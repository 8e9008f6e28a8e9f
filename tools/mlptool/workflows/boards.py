"""The boards that mlptool knows, what is plugged in, and which tools are missing."""

from dataclasses import dataclass
from typing import Any

from mlptool.board import devices
from mlptool.board.firmware import tools_for
from mlptool.workflows.shared.results import Result
from mlptool_firmware.boards import BOARDS, MICROPYTHON

MICROPYTHON_VERIFIED = "test on MicroPython's Unix port; Thumb path on QEMU"


@dataclass(frozen=True, kw_only=True)
class BoardsResult(Result):
    boards: list[dict[str, Any]]
    ports: list[dict[str, Any]]
    drives: list[dict[str, Any]]
    install: dict[str, str]  # for each missing tool, how to get it


def boards() -> BoardsResult:
    """`mlptool boards`. It writes to no device."""
    rows = {**BOARDS, MICROPYTHON: None}
    missing = {name: [tool for tool in tools_for(row) if not tool.command()] for name, row in rows.items()}
    return BoardsResult(
        boards=[_facts(name) | {"missing_tools": [tool.name for tool in missing[name]]} for name in missing],
        ports=[
            {"port": port.device, "usb_id": port.usb_id, "boards": port.boards, "description": port.description}
            for port in devices.usb_ports()
        ],
        drives=[{"drive": str(drive.path), "boards": drive.boards} for drive in devices.drives()],
        install={tool.name: tool.install for tools in missing.values() for tool in tools},
    )


def _facts(name: str) -> dict[str, object]:
    if name == MICROPYTHON:
        return {"name": name, "verified": MICROPYTHON_VERIFIED}
    board = BOARDS[name]
    return {
        "name": name,
        "core": board.chip.core,
        "processor": board.chip.processor,
        "clock_hz": board.clock_hz,
        "flash_bytes": board.flash_bytes,
        "ram_bytes": board.ram_bytes,
        "fqbn": board.fqbn,
        "emulated": board.emulated,
        "verified": board.verified,
    }
