/* The RP2040's USB controller as a device: its endpoints, one packet at a time. */
#ifndef RP2040_USB_H
#define RP2040_USB_H

#include "cortex_m.h"

#define USB(offset) REGISTER(0x50110000u + (offset))
#define USB_ADDRESS USB(0x00)
#define USB_MAIN_CTRL USB(0x40)
#define USB_SOF_RD USB(0x48)
#define USB_SIE_CTRL USB(0x4C)
#define USB_SIE_STATUS USB(0x50)
#define USB_BUFF_STATUS USB(0x58)
#define USB_EP_STALL_ARM USB(0x68)
#define USB_MUXING USB(0x74)
#define USB_PWR USB(0x78)
#define USB_INTE USB(0x90)
#define USB_INTF USB(0x94)
#define USB_INTS USB(0x98)
#define USB_IRQ 5

#define USB_DEVICE_ON 1u
#define USB_TO_OWN_PINS (1u << 3 | 1u)
#define USB_ALWAYS_POWERED (1u << 3 | 1u << 2) /* a Pico does not wire VBUS to the controller */
#define USB_REPORT_CONTROL_PACKETS (1u << 29)
#define USB_PULL_UP (1u << 16)
#define STATUS_BUS_RESET (1u << 19)
#define STATUS_SETUP (1u << 17)
#define EVENT_FRAME (1u << 17)
#define EVENT_SETUP (1u << 16)
#define EVENT_BUS_RESET (1u << 12)
#define EVENT_PACKET (1u << 4)

/* The controller's memory, registers and status bits count endpoints alike: twice the number, plus 1 for OUT. */
enum endpoint { CONTROL_IN, CONTROL_OUT, NOTICE_IN, DATA_IN = 4, DATA_OUT, ENDPOINTS };

#define PACKET_BYTES 64
#define USB_MEMORY 0x50100000u
#define USB_CONTROL_BYTES 0x100u /* of that memory; the buffers follow */
#define SETUP_PACKET ((volatile uint8_t *)USB_MEMORY)
#define BUFFER_OFFSET(endpoint) (USB_CONTROL_BYTES + PACKET_BYTES * ((endpoint) == CONTROL_OUT ? 0 : (endpoint)))
#define BUFFER(endpoint) ((volatile uint8_t *)(USB_MEMORY + BUFFER_OFFSET(endpoint)))

#define ENDPOINT_CONTROL(endpoint) REGISTER(USB_MEMORY + 4 * (endpoint))
#define ENDPOINT_ON (1u << 31 | 1u << 29) /* with a status bit for each packet */
#define ENDPOINT_TYPE_SHIFT 26

#define BUFFER_CONTROL(endpoint) REGISTER(USB_MEMORY + 0x80u + 4 * (endpoint))
#define BUFFER_FULL (1u << 15)
#define BUFFER_DATA1 (1u << 13)
#define BUFFER_STALL (1u << 11)
#define BUFFER_AVAILABLE (1u << 10)
#define BUFFER_LENGTH 0x3FFu

static struct {
    uint8_t is_on, is_halted, is_busy, next_is_data1;
} endpoints[ENDPOINTS];

static int is_ready(enum endpoint endpoint) {
    return endpoints[endpoint].is_on && !endpoints[endpoint].is_halted && !endpoints[endpoint].is_busy;
}

/* Hands the buffer to the controller: `length` bytes to send, or room for so many. */
static void offer_packet(enum endpoint endpoint, uint32_t length) {
    const uint32_t is_in = !(endpoint & 1);
    const uint32_t control = length | is_in * BUFFER_FULL | endpoints[endpoint].next_is_data1 * BUFFER_DATA1;
    endpoints[endpoint].is_busy = 1;
    BUFFER_CONTROL(endpoint) = control;
    /* The controller's clock is slower than the core's, and it must see the other bits before it sees this one. */
    for (volatile int wait = 0; wait < 4; wait++) {
    }
    BUFFER_CONTROL(endpoint) = control | BUFFER_AVAILABLE;
}

/* True once for each packet that has gone out or come in. */
static int packet_is_done(enum endpoint endpoint) {
    if (!(USB_BUFF_STATUS & 1u << endpoint)) return 0;
    USB_BUFF_STATUS = 1u << endpoint;
    endpoints[endpoint].is_busy = 0;
    endpoints[endpoint].next_is_data1 ^= 1;
    return 1;
}

/* Withdraws a pending buffer, and clears a halt. */
static void restart_endpoint(enum endpoint endpoint, uint8_t with_data1) {
    BUFFER_CONTROL(endpoint) = 0;
    USB_BUFF_STATUS = 1u << endpoint;
    endpoints[endpoint].is_halted = endpoints[endpoint].is_busy = 0;
    endpoints[endpoint].next_is_data1 = with_data1;
}

static void switch_endpoint(enum endpoint endpoint, uint32_t transfer_type, uint8_t is_on) {
    restart_endpoint(endpoint, 0);
    endpoints[endpoint].is_on = is_on;
    ENDPOINT_CONTROL(endpoint) = is_on * ENDPOINT_ON | transfer_type << ENDPOINT_TYPE_SHIFT | BUFFER_OFFSET(endpoint);
}

static void halt_endpoint(enum endpoint endpoint) {
    endpoints[endpoint].is_halted = 1;
    BUFFER_CONTROL(endpoint) = BUFFER_STALL;
}

/* The controller ends this stall by itself, at the next request. */
static void refuse_request(void) {
    USB_EP_STALL_ARM = 1u << CONTROL_IN | 1u << CONTROL_OUT;
    BUFFER_CONTROL(CONTROL_IN) = BUFFER_STALL;
    BUFFER_CONTROL(CONTROL_OUT) = BUFFER_STALL;
}

static void connect_usb(void) {
    for (uint32_t offset = 0; offset < USB_CONTROL_BYTES; offset += 4) REGISTER(USB_MEMORY + offset) = 0;
    USB_MUXING = USB_TO_OWN_PINS;
    USB_PWR = USB_ALWAYS_POWERED;
    USB_MAIN_CTRL = USB_DEVICE_ON;
    USB_INTE = EVENT_FRAME | EVENT_SETUP | EVENT_BUS_RESET | EVENT_PACKET;
    NVIC_ENABLE(USB_IRQ);
    USB_SIE_CTRL = USB_REPORT_CONTROL_PACKETS | USB_PULL_UP; /* last: now the host sees a device */
}

#endif
