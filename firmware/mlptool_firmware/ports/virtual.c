/* The emulated board. Its UART is two queues in shared memory, since each register access costs a call into Python.
 * mlptool/emulation/virtual/machine.py is the other side. */
#include "cortex_m.h"
#include "mlp_serial.h"

#define QUEUE_BYTES 4096
#define MICROSECONDS REGISTER(0x40010000u)

/* The host fills `received` and empties `sent` whenever the core sleeps. */
static volatile struct {
    uint32_t received_count, taken_count, sent_count;
    uint8_t received[QUEUE_BYTES], sent[QUEUE_BYTES];
} *const uart = (volatile void *)0x40000000u;

static void sleep(void) { __asm__ volatile("wfi" ::: "memory"); }

void uart_interrupt(void) {}

int mlp_port_read(void) { return uart->taken_count < uart->received_count ? uart->received[uart->taken_count++] : -1; }

void mlp_port_write(uint8_t byte) {
    if (uart->sent_count == QUEUE_BYTES) sleep();
    uart->sent[uart->sent_count++] = byte;
}

uint32_t mlp_port_microseconds(void) { return MICROSECONDS; }

int main(void) {
    mlp_serial_start(BOARD_NAME, BOARD_RECEIVE_BUFFER);
    for (;;) {
        if (!mlp_serial_poll()) sleep();
    }
}
