/* The serial test program: it answers `mlptool test`, `recall` and `draw`, or a person at a serial monitor. */
#ifndef MLP_SERIAL_H
#define MLP_SERIAL_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Call once, when the port works. `board_name` must stay valid. `receive_buffer` is the number of bytes that the port
 * keeps while nobody calls mlp_port_read: the host never sends further ahead. 0 is always safe, only slower. */
void mlp_serial_start(const char *board_name, uint16_t receive_buffer);

/* Call again and again. Answers one line at most, and returns 1 if it did. Sleep only after it has returned 0. */
int mlp_serial_poll(void);

/* The port: three functions that the firmware around this program supplies. */

/* The next received byte, or -1 at once if there is none. */
int mlp_port_read(void);

/* Sends one byte, and may wait for room. */
void mlp_port_write(uint8_t byte);

/* A clock that counts microseconds and wraps at 2^32. */
uint32_t mlp_port_microseconds(void);

#ifdef __cplusplus
}
#endif

#endif
