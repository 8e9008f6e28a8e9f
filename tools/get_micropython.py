"""Installs conda-forge's MicroPython into the folder given, on a machine that has no conda tool."""

import asyncio
import sys

import rattler

VERSION = "micropython >=1.24"


async def install(folder: str) -> None:
    packages = await rattler.solve(["conda-forge"], [VERSION], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(packages, target_prefix=folder, show_progress=False)


if __name__ == "__main__":
    asyncio.run(install(sys.argv[1]))
