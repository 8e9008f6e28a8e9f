/* An Arduino in simavr: a bootloader in flash, and UART0 on a pty whose name is printed.
 * A pty has no DTR, so the board resets whenever the pty is opened, as a real one does.
 * Arguments: chip, bootloader (raw binary), its address, and optionally an application (raw binary). */
#define _GNU_SOURCE
#include <fcntl.h>
#include <simavr/avr_uart.h>
#include <simavr/sim_avr.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

enum { CLOCK_HZ = 16000000, UBRR0L = 0xC4, UCSR0A = 0xC0, UCSR0B = 0xC1, U2X = 2, RXEN = 16 };

static avr_t *avr;
static int pty, uart_is_full;

static double host_baud(void) {
    struct termios settings;
    tcgetattr(pty, &settings);
    return cfgetospeed(&settings) == B57600 ? 57600 : cfgetospeed(&settings) == B115200 ? 115200 : 9600;
}

/* What arrives of a byte: noise, if the two ends differ by more than 4% in speed. */
static uint8_t carried(uint8_t byte) {
    const double ratio = CLOCK_HZ / (avr->data[UCSR0A] & U2X ? 8.0 : 16.0) / (avr->data[UBRR0L] + 1) / host_baud();
    return ratio > 0.96 && ratio < 1.04 ? byte : byte | 0xE0;
}

static void sent(avr_irq_t *irq, uint32_t value, void *unused) {
    const uint8_t byte = carried((uint8_t)value);
    if (write(pty, &byte, 1) < 0) return;
}

static void room_changed(avr_irq_t *irq, uint32_t value, void *full) { uart_is_full = full != NULL; }

static void load(const char *path, long address) {
    FILE *file = fopen(path, "rb");
    if (!file || !fread(avr->flash + address, 1, avr->flashend + 1 - address, file)) exit(2);
    fclose(file);
}

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

static avr_irq_t *uart(int signal) { return avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), signal); }

int main(int argc, char **argv) {
    avr = avr_make_mcu_by_name(argv[1]);
    avr_init(avr);
    avr->frequency = CLOCK_HZ;
    avr->log = 0;
    avr->pc = avr->reset_pc = atol(argv[3]);
    avr->codeend = avr->flashend;
    load(argv[2], avr->reset_pc);
    if (argc > 4) load(argv[4], 0);

    pty = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK);
    unlockpt(pty);
    struct termios raw;
    tcgetattr(open(ptsname(pty), O_RDWR | O_NOCTTY), &raw); /* left open, so that the pty outlives each user */
    cfmakeraw(&raw);
    cfsetspeed(&raw, B115200);
    tcsetattr(pty, TCSANOW, &raw);
    const int openings = inotify_init1(IN_NONBLOCK);
    inotify_add_watch(openings, ptsname(pty), IN_OPEN);
    printf("pty %s\n", ptsname(pty));
    fflush(stdout);

    uint32_t no_flags = 0;
    avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &no_flags);
    avr_irq_register_notify(uart(UART_IRQ_OUTPUT), sent, NULL);
    avr_irq_register_notify(uart(UART_IRQ_OUT_XOFF), room_changed, avr);
    avr_irq_register_notify(uart(UART_IRQ_OUT_XON), room_changed, NULL);

    for (double due = seconds();;) { /* one byte's time per turn */
        char event[256];
        if (read(openings, event, sizeof event) > 0) {
            avr_reset(avr);
            avr_regbit_set(avr, avr->reset_flags.extrf);
            uart_is_full = 0;
        }
        uint8_t byte;
        if (!uart_is_full && avr->data[UCSR0B] & RXEN && read(pty, &byte, 1) == 1) {
            avr_raise_irq(uart(UART_IRQ_INPUT), carried(byte));
        }
        const double turn = 10 / host_baud();
        for (const avr_cycle_count_t end = avr->cycle + turn * CLOCK_HZ; avr->cycle < end;) {
            if (avr_run(avr) >= cpu_Done) avr_reset(avr); /* erased flash runs on into the bootloader */
        }
        const double lead = (due += turn) - seconds();
        if (lead > 0.002) usleep(lead * 1e6);
        if (lead < -0.01) due = seconds();
    }
}
