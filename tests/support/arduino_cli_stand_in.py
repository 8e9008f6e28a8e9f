"""In place of arduino-cli, which cannot be installed for the tests. Its options and JSON follow that program's source.

`machine.json` beside the program says what is installed and plugged in. For an AVR it builds with arduino-builder and
writes with avrdude. For any other board it builds a desktop program, whose serial port is stdin and stdout."""

import argparse
import csv
import json
import os
import subprocess
import sys
from pathlib import Path

HOME = Path(sys.argv[0]).parent
MACHINE = {}
ARDUINO_H = """
#include <poll.h>
#include <stdint.h>
#include <unistd.h>
struct Port {
    int number, is_open, taken, queued;
    uint8_t queue[65536];
    void begin(long) { is_open = 1; }
    int available() {  // as in the ESP32's HWCDC.cpp, a burst that overflows the queue loses its end
        pollfd wish = {0, POLLIN, 0};
        if (taken == queued && is_open && number == WIRED && poll(&wish, 1, 1) > 0) {
            taken = 0;
            queued = ::read(0, queue, sizeof queue);
            queued = queued < 0 ? 0 : queued > QUEUE_BYTES ? QUEUE_BYTES : queued;
        }
        return queued - taken;
    }
    int read() { return available() ? queue[taken++] : -1; }
    size_t write(uint8_t byte) { return is_open && number == WIRED ? ::write(1, &byte, 1) : 1; }
} Serial = {0, 0, 0, 0, {}}, Serial0 = {1, 0, 0, 0, {}};
uint32_t micros() { return 0; }
void setup(), loop();
int main() { for (setup();;) loop(); }
#ifdef ARDUINO_ARCH_ESP32
#define SET_LOOP_TASK_STACK_SIZE(size) size_t getArduinoLoopTaskStackSize() { return size; }
#endif
"""


def fail(message, stderr=""):
    output = {"output": {"stdout": "", "stderr": stderr}} if stderr else {}
    sys.exit(json.dumps({"error": message} | output, indent=2))


def listing(key, items):
    return items if MACHINE.get("before_1.0") else {key: items or None}


def build_commands(options, library, ino):
    if options.fqbn.startswith("arduino:avr:"):
        places = ["-hardware", "/usr/share/arduino/hardware", "-hardware", "/usr/share/arduino-builder"]
        places += ["-tools", "/usr/bin", "-libraries", library.parent, "-build-path", options.build_path]
        flags = "-prefs=compiler.cpp.extra_flags=-DDECIMAL_DIG=__DECIMAL_DIG__"
        return [["arduino-builder", *places, "-fqbn", options.fqbn, flags, ino]]
    (HOME / "Arduino.h").write_text(ARDUINO_H)
    flags = ["-Wall", "-Wextra", "-Werror", "-I", library / "src", f"-DWIRED={MACHINE.get('wired_to_uart', 0)}"]
    flags += ["-DARDUINO_ARCH_ESP32", "-DQUEUE_BYTES=256"] if ":esp32:" in options.fqbn else ["-DQUEUE_BYTES=63"]
    flags += ["-DARDUINO_USB_CDC_ON_BOOT=1"] * ("CDCOnBoot=cdc" in options.fqbn)
    sketch, sources = options.build_path / "sketch.o", [*ino.parent.glob("*.c"), *library.glob("src/*.[cS]")]
    return [
        ["g++", *flags, "-include", HOME / "Arduino.h", "-c", "-x", "c++", ino, "-o", sketch],
        ["gcc", *flags, *sources, sketch, "-o", options.build_path / f"{ino.name}.elf"],
        ["cp", *(options.build_path / f"{ino.name}{suffix}" for suffix in (".elf", ".uf2"))],
    ]


def compile_sketch(options):
    ((library,),) = csv.reader([options.library])
    assert (Path(library) / "library.properties").exists()
    options.build_path.mkdir(exist_ok=True)
    complaint = MACHINE.get("compiler_err", "")
    for command in build_commands(options, Path(library), options.sketch / f"{options.sketch.name}.ino"):
        complaint = complaint or subprocess.run(command, capture_output=True, text=True).stderr
    result = {"compiler_out": "", "compiler_err": complaint, "upload_result": {}, "success": not complaint}
    if complaint:
        print(json.dumps(result | {"error": "Error during build: exit status 1"}))
        sys.exit(1)
    return result | {"builder_result": {"build_path": str(options.build_path)}}


def upload(options):
    assert (options.input_dir / f"{options.sketch.name}.ino.elf").exists()
    if "uploader_err" in MACHINE:
        fail("Failed uploading: uploading error: exit status 2", MACHINE["uploader_err"])
    if options.fqbn.startswith("arduino:avr:"):
        words = ["-c", "arduino", "-p", "m328p", "-P", options.port, "-D", "-U", "flash:w:SerialTest.ino.hex:i"]
        subprocess.run(["avrdude", *words], cwd=options.input_dir, capture_output=True, check=True)
    port = MACHINE.get("updated_upload_port", {"address": options.port, "protocol": "serial"})
    return {"stdout": "", "stderr": "", "updated_upload_port": port}


def main():
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument("--format", choices=["json"], required=True)
    parser = argparse.ArgumentParser()
    parser.add_argument("--config-file")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, words in {
        "config": ["get", "directories.data"],
        "core": ["list"],
        "board": ["list"],
    }.items():
        commands.add_parser(name, parents=[common]).add_argument("words", nargs=len(words), choices=words)
    for name, flags in {
        "compile": {"--library": str, "--build-path": Path},
        "upload": {"--port": str, "--input-dir": Path},
    }.items():
        command = commands.add_parser(name, parents=[common])
        command.add_argument("sketch", type=Path)
        for flag, kind in ({"--fqbn": str} | flags).items():
            command.add_argument(flag, type=kind, required=True)
    options = parser.parse_args()
    assert os.environ["ARDUINO_UPDATER_ENABLE_NOTIFICATION"] == "false"
    with (HOME / "calls").open("a") as calls:
        print(json.dumps(vars(options), default=str), file=calls)

    if options.command == "config":
        return fail("unknown command") if MACHINE.get("before_1.0") else str(HOME)
    if options.command == "core":
        return listing("platforms", [{"id": core, "installed_version": "1.0.0"} for core in MACHINE["cores"]])
    if options.command == "board":
        return listing("detected_ports", MACHINE.get("detected_ports", []))
    return {"compile": compile_sketch, "upload": upload}[options.command](options)


if __name__ == "__main__":
    MACHINE |= json.loads((HOME / "machine.json").read_text())
    print(json.dumps(main(), indent=2))
