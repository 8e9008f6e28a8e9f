"""Sets up what is needed in .venv, then runs the demo or all the checks. Uses only the standard library.

python tools/start.py demo
python tools/start.py test [--quick] [pytest's arguments]
"""

from __future__ import annotations  # so that an older Python gets as far as the message

import hashlib
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

OLDEST_PYTHON = (3, 10)
ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PROGRAMS = VENV / ("Scripts" if os.name == "nt" else "bin")
MICROPYTHON = VENV / "micropython"
NPM = VENV / "npm"

DEBIAN_PACKAGES = (
    *("git", "gcc", "g++", "make", "cmake", "clang", "libclang-rt-dev"),
    *("gcc-arm-none-eabi", "libnewlib-arm-none-eabi", "gcc-riscv64-unknown-elf", "qemu-system-arm"),
    *("gcc-avr", "avr-libc", "avrdude", "simavr", "libsimavr-dev", "libelf-dev", "arduino-builder", "arduino-core-avr"),
    *("qemu-user", "clang-22", "binutils-xtensa-lx106"),
    *("firmware-microbit-micropython", "chromium", "chromium-driver"),
)
NPM_PACKAGES = ("rp2040js@1.4", "@xpack-3rd-party/raspberrypi-pico-sdk@2.3.0-5")  # the second for its register lists
CORES = os.cpu_count() or 1
RUFF = (("ruff", "check"), ("ruff", "format", "--check"))
LINTERS = (*RUFF, ("mypy",), ("lint-imports",))


def run(*command: str | Path, **environment: str) -> None:
    status = subprocess.run(command, cwd=ROOT, env=os.environ | environment, check=False).returncode
    if status:
        sys.exit(status)


def tell(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def install_debian_packages(packages: tuple[str, ...]) -> None:
    listing = ["dpkg-query", "--show", "--showformat=${Package} ${db:Status-Status}\n"]
    present = subprocess.run(listing, capture_output=True, text=True, check=False).stdout.splitlines()
    if missing := [name for name in packages if f"{name} installed" not in present]:
        tell(f"Installing system packages: {' '.join(missing)}")
        as_root = [] if hasattr(os, "geteuid") and os.geteuid() == 0 else ["sudo"]
        apt = [*as_root, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
        run(*apt, "update")
        run(*apt, "install", "--yes", "--no-install-recommends", *missing)


def make_venv() -> None:
    if shutil.which("pip", path=PROGRAMS):
        return
    command = [sys.executable, "-m", "venv", str(VENV)]
    if subprocess.run(command, capture_output=True, check=False).returncode:
        if shutil.which("apt-get"):  # Debian ships Python without the part that puts pip into an environment
            install_debian_packages((f"python3.{sys.version_info.minor}-venv",))
        run(*command)


def install_project(extra: str, *options: str) -> None:
    make_venv()
    stamp = VENV / f"installed-{extra}"
    wanted = hashlib.sha256(os.fsencode(ROOT) + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    if not stamp.exists() or stamp.read_text() != wanted:
        tell(f"Installing mlptool and what it needs into {VENV}. This happens once.")
        pip = [str(PROGRAMS / "python"), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        run(*pip, *options, "-e", f".[{extra}]")
        stamp.write_text(wanted)


def install_npm_packages() -> None:
    stamp, wanted = NPM / "installed", " ".join(NPM_PACKAGES)
    if not shutil.which("npm"):  # other builds of Node.js bring their own, and conflict with Debian's
        install_debian_packages(("npm",))
    if not stamp.exists() or stamp.read_text() != wanted:
        tell("Installing the Pico's emulator from npm.")
        run("npm", "install", "--prefix", NPM, "--no-save", "--ignore-scripts", "--no-audit", *NPM_PACKAGES)
        stamp.write_text(wanted)


def demo(arguments: list[str]) -> None:
    install_project("all")
    run(PROGRAMS / "python", "-m", "mlptool", "demo", *arguments)
    activate = PROGRAMS / "activate"
    tell(f"To get the mlptool command in this shell: {activate if os.name == 'nt' else f'. {activate}'}")


def install_micropython() -> None:
    if not (MICROPYTHON / "bin" / "micropython").exists():
        tell("Installing MicroPython from conda-forge.")
        run(PROGRAMS / "python", ROOT / "tools" / "get_micropython.py", MICROPYTHON)
    # Only that one program goes on the path: its conda folder holds others that would hide the system's.
    (PROGRAMS / "micropython").unlink(missing_ok=True)
    (PROGRAMS / "micropython").symlink_to(MICROPYTHON / "bin" / "micropython")


def check(program: str, *options: str) -> None:
    tell(f"$ {' '.join([program, *options])}")
    # With CI set, a test that misses a tool fails; otherwise it might be skipped.
    # Hundreds of tests start Python, which takes twice as long where containers forbid it to keep bytecode.
    path = f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"
    run(PROGRAMS / program, *options, CI="true", PYTHONDONTWRITEBYTECODE="", PATH=path)


def install_and_lint(linters: tuple[tuple[str, ...], ...]) -> None:
    install_project("dev", "--no-compile")  # most modules of these libraries are never imported
    for linter in linters:
        check(*linter)


def test(arguments: list[str]) -> None:
    if "--quick" in arguments:
        install_and_lint(RUFF)
        check("pytest", "-n", str(CORES), "--dist", "loadfile", *arguments)
        return
    if not shutil.which("apt-get"):
        sys.exit("All the checks need Debian (WSL or a container will do). On any system, run: test --quick")
    make_venv()  # first, since it may need apt too
    with ThreadPoolExecutor() as background:
        linted = background.submit(install_and_lint, LINTERS)
        install_debian_packages(DEBIAN_PACKAGES)
        install_npm_packages()
        linted.result()
    install_micropython()
    # One worker more than the cores, since many tests wait for an emulator or a timeout.
    check("pytest", "-n", str(CORES + 1), "--dist", "worksteal", *arguments)


if __name__ == "__main__":
    if sys.version_info[:2] < OLDEST_PYTHON:
        sys.exit("mlptool needs Python {}.{} or newer.".format(*OLDEST_PYTHON))
    jobs = {"demo": demo, "test": test}
    if len(sys.argv) < 2 or sys.argv[1] not in jobs:
        tell("Usage: python tools/start.py demo|test")
        sys.exit(2)
    jobs[sys.argv[1]](sys.argv[2:])
