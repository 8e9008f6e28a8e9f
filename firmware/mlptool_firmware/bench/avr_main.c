/* Times timed_call on an ATmega1284P in simavr, for each sample in the file SAMPLES.
 * Prints, as hex words in angle brackets: cycles modulo 65536, cycles / 1024, stack bytes,
 * the scores and the class. */
#include <avr/interrupt.h>
#include <avr/pgmspace.h>
#include <avr/sleep.h>
#include <util/delay_basic.h>

#include "${name}.h"

#define PAINT 0xa5
#define TIMER_READ_CYCLES 12 /* with setting up the call */

void timed_call(const ${name}_input_t *input, int16_t *reply);

/* Among the code, which comes after the weights and so leaves them the first 64 kB. */
__asm__(".section .text.samples, \"ax\", @progbits\nsamples: .incbin " SAMPLES "\n.balign 2\n.text");
extern const uint8_t samples[];
extern uint8_t __heap_start[];

#ifdef STREAM_FROM_FLASH
extern uint32_t sample_address;
static ${name}_input_t *const input = 0;
#else
static ${name}_input_t input[${NAME}_INPUTS];
#endif
static int16_t reply[${NAME}_OUTPUTS + 1];

#ifdef INTERRUPT_PERIOD /* the tests interrupt the kernels everywhere */
static volatile uint8_t interrupts = 3;

ISR(TIMER0_COMPA_vect) {
    interrupts *= interrupts;
}
#endif

static void put(char character) {
    UDR0 = character;
    _delay_loop_1(64); /* one character's time; polling the UART would make simavr sleep */
}

static void put_word(uint16_t word) {
    put('<');
    for (int8_t shift = 12; shift >= 0; shift -= 4) put("0123456789abcdef"[word >> shift & 15]);
    put('>');
    put('\n');
}

int main(void) {
    UCSR0B = _BV(TXEN0);
#ifdef INTERRUPT_PERIOD
    OCR0A = INTERRUPT_PERIOD - 1;
    TCCR0A = _BV(WGM01);
    TCCR0B = _BV(CS00);
    TIMSK0 = _BV(OCIE0A);
    sei();
#endif
    TCCR1B = _BV(CS10);
    TCCR3B = _BV(CS32) | _BV(CS30);
    uint32_t address = pgm_get_far_address(samples);
    for (uint16_t sample = 0; sample < SAMPLE_COUNT; sample++) {
#ifdef STREAM_FROM_FLASH
        sample_address = address;
        address += (uint32_t)${NAME}_INPUTS * sizeof *input;
#else
        for (uint16_t k = 0; k < sizeof input; k++) ((uint8_t *)input)[k] = pgm_read_byte_far(address++);
#endif
        volatile uint8_t *const top = (uint8_t *)SP, *lowest = __heap_start;
        for (volatile uint8_t *byte = lowest; byte < top; byte++) *byte = PAINT;
        const uint16_t coarse_start = TCNT3, start = TCNT1;
        timed_call(input, reply);
        const uint16_t end = TCNT1, coarse_end = TCNT3;
        while (*lowest == PAINT) lowest++;
        put_word(end - start - TIMER_READ_CYCLES);
        put_word(coarse_end - coarse_start);
        put_word((uint16_t)(top - lowest + 1));
        for (uint16_t k = 0; k <= ${NAME}_OUTPUTS; k++) put_word((uint16_t)reply[k]);
    }
    put('\n');
    cli();
    sleep_mode(); /* with interrupts off, this ends the simulation */
}
