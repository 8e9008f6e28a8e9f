// Upload this, close the serial monitor, and run: mlptool test --port PORT
#include <${name}.h>

#include "mlp_serial.h"

const uint16_t RECEIVE_BUFFER = 63;  // what an Uno keeps; other boards keep as much or more

int mlp_port_read(void) { return Serial.read(); }

void mlp_port_write(uint8_t byte) { Serial.write(byte); }

uint32_t mlp_port_microseconds(void) { return micros(); }

void setup() {
    Serial.begin(115200);
    mlp_serial_start("arduino", RECEIVE_BUFFER);
}

void loop() { mlp_serial_poll(); }
