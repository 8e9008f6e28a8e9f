/* libFuzzer entry for the serial test program. Whatever came before, a good line must then get the right answer. */
#include <assert.h>
#include <string.h>

#include "mlp_serial.h"
#include "mlp_serial_model.h"

static const uint8_t *next, *end;
static char reply[200];
static size_t reply_length;
static int line_ended, lines_written;

int mlp_port_read(void) { return next < end ? *next++ : -1; }

void mlp_port_write(uint8_t byte) {
    assert(byte == '\r' || byte == '\n' || (byte >= ' ' && byte <= '~'));
    if (line_ended) reply_length = 0;
    line_ended = byte == '\n';
    lines_written += line_ended;
    reply[reply_length++] = (char)byte;
    reply[reply_length] = 0;
}

uint32_t mlp_port_microseconds(void) { return 0; }

static void feed(const void *data, size_t size) {
    lines_written = 0;
    next = data;
    end = next + size;
    while (mlp_serial_poll()) assert(lines_written-- == 1); /* one reply a call, however many lines wait */
    assert(next == end);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char good[] = "\n\nrun 7 z3 1+\n00\n";
    static char expected[sizeof reply];
    if (!*expected) {
        mlp_serial_start("fuzz", 0);
        feed(good, sizeof good - 1);
        assert(!strncmp(reply, "ok ", 3));
        strcpy(expected, reply);
    }
    feed(data, size);
    feed(good, sizeof good - 1);
    assert(!strcmp(reply, expected));
    return 0;
}
