/* ATmega328P and ATmega2560: USART0, which leads to the board's USB bridge, and Timer1. */
#include <avr/interrupt.h>
#include <avr/io.h>
#include <avr/wdt.h>
#include <util/atomic.h>

#include "mlp_serial.h"
#include "ring.h"

#if BOARD_CLOCK_HZ != 16000000
#error "Timer1 is set for 16 MHz"
#endif

#ifndef USART0_RX_vect
#define USART0_RX_vect USART_RX_vect
#endif

static volatile uint32_t timer_wraps;

ISR(TIMER1_OVF_vect) { timer_wraps++; }

ISR(USART0_RX_vect) { ring_put(UDR0); }

int mlp_port_read(void) { return ring_take(); }

void mlp_port_write(uint8_t byte) {
    loop_until_bit_is_set(UCSR0A, UDRE0);
    UDR0 = byte;
}

uint32_t mlp_port_microseconds(void) {
    uint32_t wraps = 0;
    uint16_t half_microseconds = 0;
    ATOMIC_BLOCK(ATOMIC_RESTORESTATE) {
        half_microseconds = TCNT1;
        wraps = timer_wraps;
        /* A wrap whose interrupt has not run yet. */
        if (bit_is_set(TIFR1, TOV1) && half_microseconds < 0x8000) wraps++;
    }
    return wraps << 15 | half_microseconds >> 1;
}

int main(void) {
    /* A bootloader leaves the watchdog, the UART and Timer1 as it used them, so every setting is written. */
    MCUSR = 0;
    wdt_disable();

    UCSR0A = _BV(U2X0); /* 2.1% fast, as the USB bridge of an Uno is; without it, 3.5% slow */
    UBRR0 = (BOARD_CLOCK_HZ + 4 * BOARD_BAUD) / (8 * BOARD_BAUD) - 1;
    UCSR0C = _BV(UCSZ01) | _BV(UCSZ00);
    UCSR0B = _BV(RXCIE0) | _BV(RXEN0) | _BV(TXEN0);

    TCCR1A = 0;
    TCCR1B = _BV(CS11); /* clock / 8 */
    TIMSK1 = _BV(TOIE1);
    sei();

    mlp_serial_start(BOARD_NAME, RING_CAPACITY);
    for (;;) mlp_serial_poll();
}
