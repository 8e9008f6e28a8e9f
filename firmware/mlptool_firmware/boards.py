"""The board table. A board points at a chip, and a chip at a core and a family."""

from dataclasses import dataclass

from mlptool_firmware import timing
from mlptool_firmware.timing import NO_WAITS, Timing

KB = 1024
MHZ = 1_000_000
BAUD = 115_200

DEFAULT_BOARD = "virtual-m0"
MICROPYTHON = "micropython"  # any board that runs it: it has no chip of its own, and so no row

UsbId = tuple[int, int]


@dataclass(frozen=True)
class Family:
    name: str  # its port is ports/<name>.c, unless arduino-cli builds it
    builder: str  # a module in mlptool/board/build
    uploader: str  # and one in mlptool/board/upload
    flash_origin: int
    receive_buffer: int  # bytes; a power of two, at most 256
    test_flash: int  # the most that the serial test program and the port add to a model
    test_ram: int


AVR = Family("avr", "atmega", "avrdude", 0, 64, 3100, 300)
NRF5 = Family("nrf5", "cortex_m", "debug_chip", 0, 256, 3000, 460)
STM32F4 = Family("stm32f4", "cortex_m", "debug_chip", 0x0800_0000, 256, 3000, 460)
RP2040 = Family("rp2040", "pico", "boot_drive", 0x1000_0000, 256, 5200, 5400)  # its test program runs from RAM
VIRTUAL = Family("virtual", "cortex_m", "emulator", 0, 256, 2600, 200)


def _arduino_core(name: str, flash_kb: int, ram_kb: int) -> Family:
    """Allowances above the sizes that arduino-cli prints for small sketches, with what the core holds back."""
    return Family(name, "arduino", "arduino", 0, 64, flash_kb * KB, ram_kb * KB)


ESP32_CORE = _arduino_core("esp32", 340, 230)  # of the first ESP32's RAM, variables can have only about 120 kB
LATER_ESP32_CORE = _arduino_core("later esp32", 340, 160)  # with the heap from which the sketch takes its stack
PICO_CORE = _arduino_core("arduino-pico", 80, 32)
RENESAS_CORE = _arduino_core("renesas", 76, 17)  # with the bootloader, and a heap of 8 kB
MBED_CORE = _arduino_core("mbed", 100, 56)
TEENSY_CORE = _arduino_core("teensy", 32, 16)
ANY_CORE = _arduino_core("any", 0, 0)

# Where arduino-cli finds the cores that are not Arduino's own.
ARDUINO_CORE_INDEXES = {
    "esp32:esp32": "https://espressif.github.io/arduino-esp32/package_esp32_index.json",
    "esp8266:esp8266": "https://arduino.esp8266.com/stable/package_esp8266com_index.json",
    "rp2040:rp2040": "https://github.com/earlephilhower/arduino-pico/releases/download/global/package_rp2040_index.json",
    "teensy:avr": "https://www.pjrc.com/teensy/package_teensy_index.json",
}


@dataclass(frozen=True)
class Chip:
    name: str  # as avr-gcc, avrdude and pyOCD spell it
    processor: str  # as people know it
    core: str  # the module in mlptool_export/cores whose kernels it runs
    family: Family
    timing: Timing = NO_WAITS  # at the clock of its boards


@dataclass(frozen=True)
class Bootloader:
    programmer: str  # avrdude's name for its protocol
    bauds: tuple[int, ...]  # tried in this order


@dataclass(frozen=True)
class Board:
    name: str
    chip: Chip
    clock_hz: int
    flash_bytes: int  # what firmware may use
    ram_bytes: int
    verified: str
    usb_ids: tuple[UsbId, ...] = ()
    bootloader: Bootloader | None = None
    mbed_ids: tuple[str, ...] = ()  # the four digits by which its debug chip names the board
    uf2_id: str | None = None  # the name by which its boot drive knows itself
    uart_pins: tuple[int, int] | None = None  # TX and RX, where the family leaves the choice to the board
    fqbn: str | None = None  # its name and options for arduino-cli, which then builds and writes it
    stack_bytes: int | None = None  # where a sketch runs in a thread with a stack of its own

    @property
    def emulated(self) -> bool:
        return self.chip.family is VIRTUAL


ATMEGA328P = Chip("atmega328p", "AVR", "avr", AVR)
ATMEGA2560 = Chip("atmega2560", "AVR", "avr", AVR)
NRF51822 = Chip("nrf51822", "Cortex-M0", "m0plus", NRF5, timing.NRF51)  # the same instructions
NRF52833 = Chip("nrf52833", "Cortex-M4", "m4", NRF5, timing.NRF52)
STM32F401 = Chip("stm32f401retx", "Cortex-M4", "m4", STM32F4, timing.STM32F4_AT_84_MHZ)
STM32F411 = Chip("stm32f411retx", "Cortex-M4", "m4", STM32F4, timing.STM32F4_AT_84_MHZ)
STM32F446 = Chip("stm32f446retx", "Cortex-M4", "m4", STM32F4, timing.STM32F4_AT_84_MHZ)
PICO_CHIP = Chip("rp2040", "Cortex-M0+", "m0plus", RP2040, timing.RP2040_AT_125_MHZ)
ESP32 = Chip("esp32", "Xtensa LX6", "xtensa", ESP32_CORE, timing.ESP32_AT_240_MHZ)
ESP32_S3 = Chip("esp32s3", "Xtensa LX7", "xtensa", LATER_ESP32_CORE, timing.ESP32_AT_240_MHZ)
ESP32_C3 = Chip("esp32c3", "RV32IMC", "rv32", LATER_ESP32_CORE, timing.ESP32_C3_AT_160_MHZ)
RP2350 = Chip("rp2350", "Cortex-M33", "m4", PICO_CORE, timing.RP2350_AT_150_MHZ)  # it has the M4's instructions
RA4M1 = Chip("ra4m1", "Cortex-M4", "m4", RENESAS_CORE, timing.RA4M1_AT_48_MHZ)
NRF52840 = Chip("nrf52840", "Cortex-M4", "m4", MBED_CORE, timing.NRF52)
IMXRT1062 = Chip("imxrt1062", "Cortex-M7", "m4", TEENSY_CORE)  # and so has this one
VIRTUAL_M0 = Chip("virtual", "Cortex-M0+", "m0plus", VIRTUAL)
VIRTUAL_M4 = Chip("virtual", "Cortex-M4", "m4", VIRTUAL)

UNO = ((0x2341, 0x0043), (0x2341, 0x0001), (0x2A03, 0x0043), (0x2341, 0x0243), (0x2341, 0x006A))
MEGA = ((0x2341, 0x0010), (0x2341, 0x0042), (0x2A03, 0x0010), (0x2A03, 0x0042), (0x2341, 0x0210), (0x2341, 0x0242))
DAPLINK = ((0x0D28, 0x0204),)
ST_LINK = ((0x0483, 0x374B), (0x0483, 0x3752))
PICO = ((0x2E8A, 0x000A), (0x2E8A, 0x00C0))  # mlptool's, the SDK's and Arduino-Pico's; Arduino's Mbed core
PICO_2 = ((0x2E8A, 0x000F), (0x2E8A, 0x0009))  # Arduino-Pico's, and the SDK's
ESPRESSIF = ((0x303A, 0x1001),)  # of every ESP32 with USB of its own; esptool refuses the wrong chip
R4_MINIMA = ((0x2341, 0x0069), (0x2341, 0x0369))
R4_WIFI = ((0x2341, 0x1002), (0x2341, 0x006D))
NANO_33_BLE = ((0x2341, 0x805A), (0x2341, 0x005A))
TEENSY = ((0x16C0, 0x0483),)  # of every Teensy; its loader refuses the wrong model
# Nanos and clones carry these general-purpose bridges, and so do modems and 3D printers: they identify nothing.
USB_BRIDGES = {
    (0x0403, 0x6001): "FT232",
    (0x0403, 0x6015): "FT231X",
    (0x1A86, 0x7523): "CH340",
    (0x1A86, 0x55D3): "CH343",
    (0x1A86, 0x55D4): "CH9102",
    (0x10C4, 0xEA60): "CP210x",
}
MICROPYTHON_VENDOR = 0xF055
MICROPYTHON_IDS = ((0x2E8A, 0x0005), (0x303A, 0x4001))  # RP2, and ESP32 with native USB

OPTIBOOT = Bootloader("arduino", (115_200,))
EITHER_NANO = Bootloader("arduino", (115_200, 57_600))
WIRING = Bootloader("wiring", (115_200,))

_SIMAVR = "emulated: avrdude, bootloader and test in simavr"
_QEMU = "emulated: test on QEMU; start-up registers checked"
_RP2040JS = "emulated: test over USB in rp2040js; start-up registers checked"
_CLI = "not built or run; arduino-cli calls tested on a stand-in"
_UNICORN = "is an emulator (Unicorn)"

# fmt: off
BOARDS = {board.name: board for board in (
    Board("virtual-m0", VIRTUAL_M0, 48 * MHZ, 16384 * KB, 256 * KB, _UNICORN),
    Board("virtual-m4", VIRTUAL_M4, 80 * MHZ, 16384 * KB, 256 * KB, _UNICORN),
    Board("uno", ATMEGA328P, 16 * MHZ, 32256, 2 * KB, _SIMAVR, UNO, OPTIBOOT),
    Board("nano", ATMEGA328P, 16 * MHZ, 30720, 2 * KB, _SIMAVR, (), EITHER_NANO),
    # The kernels read weights with LPM, which reaches the first 64 kB of the Mega's 256.
    Board("mega", ATMEGA2560, 16 * MHZ, 64 * KB, 8 * KB, _SIMAVR, MEGA, WIRING),
    Board("microbit", NRF51822, 16 * MHZ, 256 * KB, 16 * KB, _QEMU, DAPLINK,
          mbed_ids=("9900", "9901"), uart_pins=(24, 25)),
    Board("microbit-v2", NRF52833, 64 * MHZ, 512 * KB, 128 * KB, "links; start-up registers checked", DAPLINK,
          mbed_ids=("9903", "9904", "9905", "9906"), uart_pins=(6, 32 + 8)),
    Board("nucleo-f401re", STM32F401, 84 * MHZ, 512 * KB, 96 * KB, _QEMU, ST_LINK, mbed_ids=("0720",)),
    Board("nucleo-f411re", STM32F411, 84 * MHZ, 512 * KB, 128 * KB, _QEMU, ST_LINK, mbed_ids=("0740",)),
    Board("nucleo-f446re", STM32F446, 84 * MHZ, 512 * KB, 128 * KB, _QEMU, ST_LINK, mbed_ids=("0777",)),
    Board("pico", PICO_CHIP, 125 * MHZ, 2048 * KB, 264 * KB, _RP2040JS, PICO, uf2_id="RPI-RP2"),
    Board("pico2", RP2350, 150 * MHZ, 4088 * KB, 512 * KB, _CLI, PICO_2, uf2_id="RP2350",
          fqbn="rp2040:rp2040:rpipico2"),
    Board("esp32", ESP32, 240 * MHZ, 1280 * KB, 320 * KB, _CLI, fqbn="esp32:esp32:esp32", stack_bytes=60 * KB),
    Board("esp32-s3", ESP32_S3, 240 * MHZ, 1280 * KB, 320 * KB, _CLI, ESPRESSIF,
          fqbn="esp32:esp32:esp32s3:CDCOnBoot=cdc", stack_bytes=60 * KB),
    Board("esp32-c3", ESP32_C3, 160 * MHZ, 1280 * KB, 320 * KB, _CLI, ESPRESSIF,
          fqbn="esp32:esp32:esp32c3:CDCOnBoot=cdc", stack_bytes=60 * KB),
    Board("uno-r4-minima", RA4M1, 48 * MHZ, 256 * KB, 32 * KB, _CLI, R4_MINIMA, fqbn="arduino:renesas_uno:minima"),
    Board("uno-r4-wifi", RA4M1, 48 * MHZ, 256 * KB, 32 * KB, _CLI, R4_WIFI, fqbn="arduino:renesas_uno:unor4wifi"),
    Board("nano-33-ble", NRF52840, 64 * MHZ, 960 * KB, 256 * KB, _CLI, NANO_33_BLE,
          fqbn="arduino:mbed_nano:nano33ble", stack_bytes=30 * KB),
    # Their core copies code and constants to 512 kB of fast RAM, which these rows share out.
    Board("teensy40", IMXRT1062, 600 * MHZ, 416 * KB, 64 * KB, _CLI, TEENSY, fqbn="teensy:avr:teensy40:usb=serial"),
    Board("teensy41", IMXRT1062, 600 * MHZ, 416 * KB, 64 * KB, _CLI, TEENSY, fqbn="teensy:avr:teensy41:usb=serial"),
)}
# fmt: on

ANY_ARDUINO = Board("", Chip("", "unknown", "portable", ANY_CORE), 0, 0, 0, _CLI)  # for an FQBN that has no row
