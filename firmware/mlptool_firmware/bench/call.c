/* What is timed: one inference, with the class stored after the scores. */
#include "${name}.h"

void timed_call(const ${name}_input_t *input, int16_t *reply);

#ifdef STREAM_FROM_FLASH
#include <avr/pgmspace.h>
#ifndef MORE_STEPS
#define MORE_STEPS 0
#endif

/* A window that is too large for an AVR's RAM stays in flash, and its readings go through a stream. */
uint32_t sample_address;

__attribute__((used, noinline)) void timed_call(const ${name}_input_t *unused, int16_t *reply) {
    ${name}_stream_t stream;
    ${name}_input_t reading[${NAME}_CHANNELS];
    uint32_t address = sample_address;
    (void)unused;
    ${name}_start(&stream);
    for (int32_t left = ${NAME}_WINDOW + (int32_t)MORE_STEPS * ${NAME}_STEP; left; left--) {
        for (uint16_t k = 0; k < sizeof reading; k++) ((uint8_t *)reading)[k] = pgm_read_byte_far(address++);
#ifdef IN_BLOCKS /* of one reading, since there is room for no more */
        reply[${NAME}_OUTPUTS] = (int16_t)${name}_listen(&stream, reading, 1);
#else
        reply[${NAME}_OUTPUTS] = (int16_t)${name}_push(&stream, reading, reply);
#endif
        if (address == sample_address + (uint32_t)${NAME}_WINDOW * sizeof reading) address = sample_address;
    }
}
#elif !defined(MORE_STEPS)
__attribute__((used, noinline)) void timed_call(const ${name}_input_t *input, int16_t *reply) {
    reply[${NAME}_OUTPUTS] = (int16_t)${name}_predict(input, reply);
}
#elif defined(IN_BLOCKS)
/* Or the same readings as below, in the longest blocks that listening takes. */
__attribute__((used, noinline)) void timed_call(const ${name}_input_t *input, int16_t *reply) {
    ${name}_stream_t stream;
    int32_t at = 0;
    ${name}_start(&stream);
    for (int32_t left = ${NAME}_WINDOW + (int32_t)MORE_STEPS * ${NAME}_STEP; left;) {
        int32_t count = ${NAME}_WINDOW - at < ${NAME}_STEP ? ${NAME}_WINDOW - at : ${NAME}_STEP;
        if (count > left) count = left;
        reply[${NAME}_OUTPUTS] = (int16_t)${name}_listen(&stream, input + at * ${NAME}_CHANNELS, (int)count);
        left -= count;
        at = at + count == ${NAME}_WINDOW ? 0 : at + count;
    }
}
#else
/* Or a stream that takes the sample, and then so many more steps from the sample's start. */
__attribute__((used, noinline)) void timed_call(const ${name}_input_t *input, int16_t *reply) {
    ${name}_stream_t stream;
    const ${name}_input_t *reading = input;
    ${name}_start(&stream);
    for (int32_t left = ${NAME}_WINDOW + (int32_t)MORE_STEPS * ${NAME}_STEP; left; left--) {
        reply[${NAME}_OUTPUTS] = (int16_t)${name}_push(&stream, reading, reply);
        reading += ${NAME}_CHANNELS;
        if (reading == input + ${NAME}_INPUTS) reading = input;
    }
}
#endif
