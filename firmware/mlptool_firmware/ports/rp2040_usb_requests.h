/* What a USB serial port tells its host: the requests of chapter 9 of USB 2.0, and those of the class CDC ACM. */
#ifndef RP2040_USB_REQUESTS_H
#define RP2040_USB_REQUESTS_H

#include "rp2040_usb.h"

#define TWO_BYTES(value) (value) & 0xFF, (value) >> 8

/* Raspberry Pi's id for a serial port on an RP2040. Its owner lets products share it, and differ by their strings. */
#define VENDOR_ID 0x2E8A
#define PRODUCT_ID 0x000A
#define BOOT_ROM_BAUD 1200 /* a host that sets this speed asks for the drive RPI-RP2 */

enum descriptor { DEVICE = 1, CONFIGURATION, STRING, INTERFACE, ENDPOINT, ASSOCIATION = 11, CDC_DETAIL = 0x24 };
enum string { LANGUAGES, MAKER, PRODUCT, SERIAL_NUMBER, STRINGS };
enum transfer_type { BULK = 2, INTERRUPT };
enum { CDC = 2, ACM = 2, CDC_DATA = 10, INTERFACES = 2, CONFIGURATION_BYTES = 75, ENDPOINT_HALT = 0 };

/* bmRequestType, then bRequest. */
enum request {
    GET_DEVICE_STATUS = 0x8000,
    GET_INTERFACE_STATUS = 0x8100,
    GET_ENDPOINT_STATUS = 0x8200,
    CLEAR_ENDPOINT_FEATURE = 0x0201,
    SET_ENDPOINT_FEATURE = 0x0203,
    SET_ADDRESS = 0x0005,
    GET_DESCRIPTOR = 0x8006,
    GET_CONFIGURATION = 0x8008,
    SET_CONFIGURATION = 0x0009,
    GET_INTERFACE = 0x810A,
    SET_LINE_CODING = 0x2120,
    GET_LINE_CODING = 0xA121,
    SET_CONTROL_LINE_STATE = 0x2122,
};

/* A composite device, as others with this id are: Windows remembers a device's driver by its id and serial number. */
static const uint8_t device[] = {
    18, DEVICE, TWO_BYTES(0x0200), 0xEF, 2, 1, PACKET_BYTES, /* USB 2.0; the class says: see the association */
    TWO_BYTES(VENDOR_ID), TWO_BYTES(PRODUCT_ID), TWO_BYTES(0x0100), MAKER, PRODUCT, SERIAL_NUMBER, 1,
};

static const uint8_t configuration[CONFIGURATION_BYTES] = {
    9, CONFIGURATION, TWO_BYTES(CONFIGURATION_BYTES), INTERFACES, 1, 0, 0x80, 50, /* 100 mA from the bus */
    8, ASSOCIATION, 0, INTERFACES, CDC, ACM, 0, 0,
    9, INTERFACE, 0, 0, 1, CDC, ACM, 0, 0,
    5, CDC_DETAIL, 0, TWO_BYTES(0x0120),             /* the class's version */
    5, CDC_DETAIL, 1, 0, 1,                          /* no call management */
    4, CDC_DETAIL, 2, 2,                             /* it takes line coding and line state */
    5, CDC_DETAIL, 6, 0, 1,                          /* interface 0 controls interface 1 */
    7, ENDPOINT, 0x81, INTERRUPT, TWO_BYTES(16), 16, /* NOTICE_IN: hosts expect it, and it never sends */
    9, INTERFACE, 1, 0, 2, CDC_DATA, 0, 0, 0,
    7, ENDPOINT, 0x02, BULK, TWO_BYTES(PACKET_BYTES), 0,
    7, ENDPOINT, 0x82, BULK, TWO_BYTES(PACKET_BYTES), 0,
};

static char serial_number[17];
static const char *const strings[STRINGS] = {"", "mlptool", "mlptool serial test on the Pico", serial_number};

static uint8_t line_coding[7] = {TWO_BYTES(BOARD_BAUD & 0xFFFF), TWO_BYTES(BOARD_BAUD >> 16), 0, 0, 8};
static uint8_t is_configured;

/* The control transfer that is under way. */
static struct {
    uint16_t request, value, index, length;
    const uint8_t *answer;
    uint16_t unsent;
    uint8_t has_more;
} control;

static void enter_boot_rom(void);

static void configure(uint8_t is_on) {
    is_configured = is_on;
    switch_endpoint(NOTICE_IN, INTERRUPT, is_on);
    switch_endpoint(DATA_IN, BULK, is_on);
    switch_endpoint(DATA_OUT, BULK, is_on);
}

/* An answer ends when the host has all that it asked for, or with a short packet, which may have to be empty. */
static void send_answer_packet(void) {
    const uint16_t count = control.unsent < PACKET_BYTES ? control.unsent : PACKET_BYTES;
    for (uint16_t k = 0; k < count; k++) BUFFER(CONTROL_IN)[k] = *control.answer++;
    control.unsent -= count;
    control.length -= count;
    control.has_more = count == PACKET_BYTES && control.length;
    offer_packet(CONTROL_IN, count);
}

/* These return whether the request is taken. */

static int answer(const uint8_t *bytes, uint16_t count) {
    control.answer = bytes;
    control.unsent = count < control.length ? count : control.length;
    offer_packet(CONTROL_OUT, 0); /* the status stage, which the host may begin at any time */
    send_answer_packet();
    return 1;
}

static int answer_number(uint8_t number, uint16_t count) {
    static uint8_t bytes[2];
    bytes[0] = number;
    return answer(bytes, count);
}

static int acknowledge(void) {
    offer_packet(CONTROL_IN, 0);
    return 1;
}

static int answer_string(uint8_t number) {
    static const uint8_t english[] = {4, STRING, TWO_BYTES(0x0409)};
    static uint8_t utf16[PACKET_BYTES];
    if (number == LANGUAGES) return answer(english, sizeof english);
    uint8_t count = 2;
    for (const char *text = strings[number]; *text && count < sizeof utf16; count += 2) utf16[count] = (uint8_t)*text++;
    utf16[0] = count;
    utf16[1] = STRING;
    return answer(utf16, count);
}

static int answer_descriptor(uint8_t type, uint8_t number) {
    if (type == DEVICE) return answer(device, sizeof device);
    if (type == CONFIGURATION && number == 0) return answer(configuration, sizeof configuration);
    return type == STRING && number < STRINGS && answer_string(number);
}

static int take_endpoint_request(void) {
    const uint32_t endpoint = 2u * (control.index & 0x7F) + !(control.index & 0x80);
    if (endpoint <= CONTROL_OUT) return control.request == GET_ENDPOINT_STATUS && answer_number(0, 2);
    if (endpoint >= ENDPOINTS || !endpoints[endpoint].is_on || control.value != ENDPOINT_HALT) return 0;
    if (control.request == GET_ENDPOINT_STATUS) return answer_number(endpoints[endpoint].is_halted, 2);
    if (control.request == SET_ENDPOINT_FEATURE) {
        halt_endpoint(endpoint);
    } else {
        restart_endpoint(endpoint, 0);
    }
    return acknowledge();
}

static int take_request(void) {
    const int has_interface = is_configured && control.index < INTERFACES;
    switch (control.request) {
    case GET_DEVICE_STATUS: return answer_number(0, 2);
    case GET_INTERFACE_STATUS: return has_interface && answer_number(0, 2);
    case GET_ENDPOINT_STATUS:
    case CLEAR_ENDPOINT_FEATURE:
    case SET_ENDPOINT_FEATURE: return take_endpoint_request();
    case SET_ADDRESS: return acknowledge();
    case GET_DESCRIPTOR: return answer_descriptor(control.value >> 8, control.value & 0xFF);
    case GET_CONFIGURATION: return answer_number(is_configured, 1);
    case SET_CONFIGURATION:
        if (control.value > 1) return 0;
        configure((uint8_t)control.value);
        return acknowledge();
    case GET_INTERFACE: return has_interface && answer_number(0, 1);
    case SET_LINE_CODING:
        if (control.length != sizeof line_coding) return 0;
        offer_packet(CONTROL_OUT, sizeof line_coding);
        return 1;
    case GET_LINE_CODING: return answer(line_coding, sizeof line_coding);
    case SET_CONTROL_LINE_STATE: return acknowledge();
    default: return 0;
    }
}

static uint16_t setup_field(int place) { return (uint16_t)(SETUP_PACKET[place] | SETUP_PACKET[place + 1] << 8); }

/* A new request ends any earlier one. Its data and status stages both begin with DATA1. */
static void begin_request(void) {
    restart_endpoint(CONTROL_IN, 1);
    restart_endpoint(CONTROL_OUT, 1);
    control.request = (uint16_t)(SETUP_PACKET[0] << 8 | SETUP_PACKET[1]);
    control.value = setup_field(2);
    control.index = setup_field(4);
    control.length = setup_field(6);
    control.has_more = 0;
    if (!take_request()) refuse_request();
}

/* A new address or a 1200-baud reset waits for the status stage, which the host could not finish otherwise. */
static void after_control_packet_sent(void) {
    const uint32_t baud = line_coding[0] | line_coding[1] << 8 | line_coding[2] << 16 | (uint32_t)line_coding[3] << 24;
    if (control.has_more) send_answer_packet();
    if (control.request == SET_ADDRESS) USB_ADDRESS = control.value & 0x7F;
    if (control.request == SET_LINE_CODING && baud == BOOT_ROM_BAUD) enter_boot_rom();
}

static void after_control_packet_received(void) {
    if (control.request != SET_LINE_CODING) return;
    for (uint32_t k = 0; k < sizeof line_coding; k++) line_coding[k] = BUFFER(CONTROL_OUT)[k];
    acknowledge();
}

/* Packets come first: they belong to the request before a new one. */
static void serve_requests(uint32_t events) {
    if (packet_is_done(CONTROL_IN)) after_control_packet_sent();
    if (packet_is_done(CONTROL_OUT)) after_control_packet_received();
    if (events & EVENT_BUS_RESET) {
        USB_ADDRESS = 0;
        restart_endpoint(CONTROL_IN, 1);
        restart_endpoint(CONTROL_OUT, 1);
        configure(0);
        USB_SIE_STATUS = STATUS_BUS_RESET;
    }
    if (events & EVENT_SETUP) {
        USB_SIE_STATUS = STATUS_SETUP;
        begin_request();
    }
}

#endif
