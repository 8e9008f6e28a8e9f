// Upload this, close the serial monitor, and run: mlptool test --port PORT
#include <${name}.h>

#include "mlp_serial.h"

#ifdef USE_TINYUSB
#include <Adafruit_TinyUSB.h>  // on the cores that use it, Serial does not link otherwise
#endif

#ifdef ARDUINO_ARCH_ESP32
const uint16_t RECEIVE_BUFFER = 255;  // its UART and its USB both have a queue of 256 bytes
#else
const uint16_t RECEIVE_BUFFER = 63;  // what an Uno keeps; other boards keep as much or more
#endif

#ifdef SET_LOOP_TASK_STACK_SIZE
SET_LOOP_TASK_STACK_SIZE(64 * 1024);  // a model's RAM is all stack, of which an ESP32 has 8 kB unless it asks
#endif

// An ESP32-S3 or -C3 may be plugged in by its own USB or by a bridge to its UART. It answers where it was asked.
#if defined(ARDUINO_ARCH_ESP32) && ARDUINO_USB_CDC_ON_BOOT
#define HAS_SECOND_PORT
static bool askedOnUart;

int mlp_port_read(void) {
    if (Serial0.available()) askedOnUart = true;
    if (Serial.available()) askedOnUart = false;
    return askedOnUart ? Serial0.read() : Serial.read();
}

void mlp_port_write(uint8_t byte) { askedOnUart ? Serial0.write(byte) : Serial.write(byte); }
#else
int mlp_port_read(void) { return Serial.read(); }

void mlp_port_write(uint8_t byte) { Serial.write(byte); }
#endif

uint32_t mlp_port_microseconds(void) { return micros(); }

void setup() {
    Serial.begin(115200);
#ifdef HAS_SECOND_PORT
    Serial0.begin(115200);
#endif
    mlp_serial_start("${board}", RECEIVE_BUFFER);
}

void loop() { mlp_serial_poll(); }
