/* Commands to the Pico's flash chip. Nothing may be read from flash meanwhile, so this code has to run from RAM. */
#ifndef RP2040_FLASH_H
#define RP2040_FLASH_H

#include "cortex_m.h"
#include "rp2040_ssi.h"

#define SSI(name) REGISTER(SSI_BASE + SSI_##name)
#define SSI_BUSY 1u
#define SSI_ALL_SENT (1u << 2)

#define QSPI_CLOCK_PAD REGISTER(0x40020004u)
#define QSPI_DATA_PAD(wire) REGISTER(0x40020008u + 4 * (wire))
#define PAD_8_MA_FAST (2u << 4 | 1u)
#define PAD_SCHMITT_TRIGGER (1u << 1)

#define COMMAND_DIVISOR 64
#define READ_SECOND_STATUS 0x35u
#define STATUS_QUAD_ENABLED (1u << 1)
#define READ_UNIQUE_ID 0x4Bu
#define UNIQUE_ID_PAUSE 4 /* bytes between the command and the answer */
#define UNIQUE_ID_BYTES 8
#define QUAD_READ 0xEBu
#define STAY_IN_QUAD_READ 0xA0u /* after an address, it lets the next read leave out the command */
#define QUAD_DIVISOR 2
#define QUAD_FRAMES (SSI_WORD_READS | SSI_FOUR_WIRES)
#define QUAD_ADDRESS (SSI_ADDRESS_BITS(24 + 8) | SSI_WAIT_CLOCKS(4))

/* The interface takes settings only while it is off, which also empties its queues. */
static void set_ssi(uint32_t divisor, uint32_t frames, uint32_t reads) {
    SSI(SSIENR) = 0;
    SSI(BAUDR) = divisor;
    SSI(CTRLR0) = frames;
    SSI(SPI_CTRLR0) = reads;
    SSI(SSIENR) = 1;
}

static void finish_transfer(void) { became(&SSI(SR), SSI_ALL_SENT | SSI_BUSY, SSI_ALL_SENT); }

/* Chip select is released when the queue of 16 bytes runs empty. At this slow clock, filling it is much faster. */
static void ask_flash(uint8_t command, int pause, uint8_t *answer, int count) {
    set_ssi(COMMAND_DIVISOR, SSI_BYTES_BOTH_WAYS, SSI_PLAIN_READS);
    for (int k = -1; k < pause + count; k++) SSI(DR0) = k < 0 ? command : 0;
    finish_transfer();
    for (int k = -1 - pause; k < count; k++) {
        const uint8_t byte = (uint8_t)SSI(DR0);
        if (k >= 0) answer[k] = byte;
    }
    set_ssi(SSI_PLAIN_DIVISOR, SSI_WORD_READS, SSI_PLAIN_READS);
}

/* The flash chip's unique id serves as the USB serial number, since the RP2040 has none. */
static void read_unique_id(uint8_t *id) { ask_flash(READ_UNIQUE_ID, UNIQUE_ID_PAUSE, id, UNIQUE_ID_BYTES); }

/* Four wires at 62.5 MHz. A Pico's chip is set up for them. One that is not keeps the plain reads. */
static void speed_up_flash(void) {
    uint8_t status;
    ask_flash(READ_SECOND_STATUS, 0, &status, 1);
    if (!(status & STATUS_QUAD_ENABLED)) return;

    QSPI_CLOCK_PAD = PAD_8_MA_FAST;
    for (int wire = 0; wire < 4; wire++) QSPI_DATA_PAD(wire) &= ~PAD_SCHMITT_TRIGGER; /* it delays the data */
    SSI(SSIENR) = 0;
    SSI(RX_SAMPLE_DLY) = 1;
    set_ssi(QUAD_DIVISOR, QUAD_FRAMES, SSI_COMMAND_FIRST | QUAD_ADDRESS | SSI_ADDRESS_ON_FOUR_WIRES);
    SSI(DR0) = QUAD_READ;
    SSI(DR0) = STAY_IN_QUAD_READ; /* behind the address 0 */
    finish_transfer();
    set_ssi(QUAD_DIVISOR, QUAD_FRAMES, SSI_XIP_BYTE(STAY_IN_QUAD_READ) | QUAD_ADDRESS | SSI_ALL_ON_FOUR_WIRES);
}

#endif
