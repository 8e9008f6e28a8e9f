"""The serial test program in a user's own CMake project, as docs/boards.md describes it."""

import re
import subprocess

from support.board_jobs import succeed
from support.emulators import on_pty

PORT = """
#include <poll.h>
#include <unistd.h>
#include "mlp_serial.h"
int mlp_port_read(void) {
    unsigned char byte;
    return poll(&(struct pollfd){0, POLLIN, 0}, 1, 0) > 0 && read(0, &byte, 1) == 1 ? byte : -1;
}
void mlp_port_write(uint8_t byte) { if (write(1, &byte, 1) < 0) _exit(1); }
uint32_t mlp_port_microseconds(void) { return 0; }
int main(void) {
    mlp_serial_start("my board", 0);
    for (;; usleep(500)) mlp_serial_poll();
}
"""


def test_the_documented_cmake_lines_build_a_board_that_passes(digits, request):
    page = (request.config.rootpath / "docs" / "firmware.md").read_text(encoding="utf-8")
    lines = re.search(r"```cmake\n(.*?)```", page, re.DOTALL)[1]
    (digits / "main.c").write_text(PORT)
    start = "cmake_minimum_required(VERSION 3.13)\nproject(app C)\nadd_executable(app main.c)\n"
    (digits / "CMakeLists.txt").write_text(start + lines)
    succeed(digits, "flash", "--no-upload")
    for words in (["-B", "out"], ["--build", "out"]):
        subprocess.run(["cmake", *words], cwd=digits, check=True)
    with on_pty([digits / "out" / "app"]) as port:
        result = succeed(digits, "test", "--port", port, "--limit", 50)
    assert (result["mismatches"], result["board"], result["emulated"]) == (0, "my board", False)
