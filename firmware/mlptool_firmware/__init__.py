"""What runs on a board: the runtimes, the serial test program, the ports and the board table."""

from pathlib import Path

ROOT = Path(__file__).parent
