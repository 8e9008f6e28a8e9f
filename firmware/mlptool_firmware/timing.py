"""What a chip adds to its core's cycles. docs/internals/benchmarks.md says how close this comes to silicon."""

from dataclasses import dataclass

_WORD_BYTES = 4


@dataclass(frozen=True)
class Timing:
    """A read of data from flash waits, unless its line is among those that were read last."""

    wait_states: int = 0
    line_bytes: int = _WORD_BYTES
    cached_lines: int = 0
    slower_refill: int = 0  # cycles that a taken branch needs beyond those of the core whose kernels it runs
    least_factor: float = 1.0  # silicon takes this many times the counted cycles even if it never waits

    @property
    def cache_bytes(self) -> int:
        return self.cached_lines * self.line_bytes

    def waits_for(self, stretch_bytes: float) -> float:
        """The cycles lost in reading through so many bytes that are not in the cache."""
        return self.wait_states * stretch_bytes / (self.line_bytes if self.cached_lines else _WORD_BYTES)

    def cycles(self, counted: float, waits: float) -> float:
        """What the count lacks is hidden while the chip waits, so the two do not add up."""
        return max(counted + waits, counted * self.least_factor)


CORTEX_M4_FACTOR = 1.11  # published for an STM32L4 with its weights in RAM, over our count of the same image
XTENSA_FACTOR = 1.6  # Espressif measures 437 cycles for 256 products with MAC16, which are about 270 instructions

NO_WAITS = Timing()
NRF51 = Timing(slower_refill=1)  # a Cortex-M0, whose pipeline has one stage more than the M0+
NRF52 = Timing(2, least_factor=CORTEX_M4_FACTOR)  # its cache holds instructions only
STM32F4_AT_84_MHZ = Timing(2, 16, 8, least_factor=CORTEX_M4_FACTOR)
RA4M1_AT_48_MHZ = Timing(1, 8, 1, least_factor=CORTEX_M4_FACTOR)
# These read an external flash chip over four wires. A miss takes about 400 ns, or 1 us for an ESP32's line of 32 bytes.
RP2040_AT_125_MHZ = Timing(50, 4, 4096)  # it has a tag for every 8 bytes, but each miss fetches one word
RP2350_AT_150_MHZ = Timing(60, 8, 2048, least_factor=CORTEX_M4_FACTOR)
ESP32_AT_240_MHZ = Timing(240, 32, 1024, least_factor=XTENSA_FACTOR)
ESP32_C3_AT_160_MHZ = Timing(160, 32, 512)
# No board has these two. They are the chips for which measurements are published.
STM32G0_AT_64_MHZ = Timing(2, 8)
STM32L4_AT_120_MHZ = Timing(5, 8, 8, least_factor=CORTEX_M4_FACTOR)
