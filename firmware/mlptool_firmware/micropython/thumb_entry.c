/* The first bytes of the image that mlp_thumb.py calls. A stream's memory begins with the count of the readings. */
#include "${name}.h"

__attribute__((section(".entry"))) int mlp_entry(const ${name}_input_t *input, int16_t *scores, int32_t *memory) {
#ifdef ${NAME}_STEP
    if (memory) {
        ${name}_stream_t *const stream = (${name}_stream_t *)(memory + 1);
#ifdef ${NAME}_RULE_HASH
        if (input) return ${name}_${push}_block(stream, input, *memory, scores);
#else
        if (input) return ${name}_${push}(stream, input, scores);
#endif
        ${name}_start(stream);
        return -1;
    }
#endif
    (void)memory;
    return ${name}_${predict}(input, scores);
}
