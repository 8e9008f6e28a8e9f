/* Raspberry Pi Pico: a serial port on the RP2040's own USB. rp2040.ld puts all of this file into RAM.
 * Only the interrupt touches the controller, and two queues lie between it and the test program. So the Pico answers
 * its host, and takes the 1200-baud touch, while a model runs or hangs. */
#include "cortex_m.h"
#include "mlp_serial.h"
#include "ring.h"
#include "rp2040_clocks.h"
#include "rp2040_flash.h"
#include "rp2040_usb_requests.h"

#define TIMER_MICROSECONDS REGISTER(0x40054028u)
#define DETACH_MICROSECONDS 5000 /* after a restart, the host must notice that the device was gone */

/* Erratum RP2040-E15: behind the hub of a Raspberry Pi 4, a packet offered late in a frame can hang the controller. */
#define FRAME_MICROSECONDS 1000
#define LATE_MICROSECONDS 800

/* Only short packets are sent: a full one would need a zero-length packet to end the transfer. */
#define MOST_SENT (PACKET_BYTES - 1)

#define ROM_POINTER(address) ((uintptr_t)(*(volatile uint16_t *)(address)))
#define ROM_FUNCTIONS ROM_POINTER(0x14)
#define ROM_LOOK_UP ROM_POINTER(0x18)
#define ROM_RESET_TO_USB_BOOT ('U' | 'B' << 8)

extern uint32_t mlp_model_image[], mlp_model_start[], mlp_model_end[];

static volatile uint8_t outgoing[256], outgoing_head, outgoing_tail; /* the indices wrap by overflow */
static uint8_t offered_count;
static uint32_t frame_start;

uint32_t mlp_port_microseconds(void) { return TIMER_MICROSECONDS; }

static void enter_boot_rom(void) {
    typedef void reset_function(uint32_t led_pins, uint32_t hidden_interfaces);
    typedef reset_function *look_up_function(uintptr_t table, uint32_t code);
    ((look_up_function *)ROM_LOOK_UP)(ROM_FUNCTIONS, ROM_RESET_TO_USB_BOOT)(0, 0);
}

/* Bytes leave the queue only once the host has them, so a halt or a reset loses none. */
static void take_done_packets(void) {
    if (packet_is_done(DATA_IN)) outgoing_tail += offered_count;
    if (packet_is_done(DATA_OUT)) {
        const uint32_t count = BUFFER_CONTROL(DATA_OUT) & BUFFER_LENGTH;
        for (uint32_t k = 0; k < count; k++) ring_put(BUFFER(DATA_OUT)[k]);
    }
}

static void offer_packets(void) {
    if (is_ready(DATA_OUT) && ring_room() >= PACKET_BYTES) offer_packet(DATA_OUT, PACKET_BYTES);

    const uint32_t in_frame = TIMER_MICROSECONDS - frame_start;
    if (!is_ready(DATA_IN) || (in_frame >= LATE_MICROSECONDS && in_frame <= FRAME_MICROSECONDS)) return;
    offered_count = 0;
    for (uint8_t place = outgoing_tail; place != outgoing_head && offered_count < MOST_SENT; place++) {
        BUFFER(DATA_IN)[offered_count++] = outgoing[place];
    }
    if (offered_count) offer_packet(DATA_IN, offered_count);
}

void uart_interrupt(void) {
    USB_INTF = 0;
    const uint32_t events = USB_INTS;
    if (events & EVENT_FRAME) {
        (void)USB_SOF_RD; /* reading it clears the event */
        frame_start = TIMER_MICROSECONDS;
    }
    take_done_packets();
    serve_requests(events);
    offer_packets();
}

static void call_interrupt(void) { USB_INTF = EVENT_PACKET; }

static void sleep(void) { __asm__ volatile("wfe" ::: "memory"); } /* returns at once if an interrupt came since the last call */

int mlp_port_read(void) {
    const int byte = ring_take();
    if (byte >= 0 && ring_room() == PACKET_BYTES) call_interrupt();
    return byte;
}

void mlp_port_write(uint8_t byte) {
    const uint8_t next = (uint8_t)(outgoing_head + 1);
    while (next == outgoing_tail) sleep();
    outgoing[outgoing_head] = byte;
    outgoing_head = next;
    if (byte == '\n' || (uint8_t)(next - outgoing_tail) >= MOST_SENT) call_interrupt();
}

static void make_serial_number(void) {
    static const char digits[] = "0123456789ABCDEF";
    uint8_t id[UNIQUE_ID_BYTES];
    read_unique_id(id);
    for (int k = 0; k < UNIQUE_ID_BYTES; k++) {
        serial_number[2 * k] = digits[id[k] >> 4];
        serial_number[2 * k + 1] = digits[id[k] & 15];
    }
}

/* Here and not in reset: on the clock that the chip starts with, a large model would take seconds. */
static void load_model(void) {
    const uint32_t *from = mlp_model_image;
    for (volatile uint32_t *to = mlp_model_start; to < mlp_model_end;) *to++ = *from++;
}

int main(void) {
    start_clocks();
    make_serial_number();
    if (MODEL_IN_RAM) {
        load_model();
    } else {
        speed_up_flash();
    }
    for (const uint32_t start = TIMER_MICROSECONDS; TIMER_MICROSECONDS - start < DETACH_MICROSECONDS;) {
    }
    release_blocks(BLOCK_USB);
    connect_usb();

    mlp_serial_start(BOARD_NAME, RING_CAPACITY - PACKET_BYTES); /* a packet is taken only while a full one has room */
    for (;;) {
        if (!mlp_serial_poll()) sleep();
    }
}
