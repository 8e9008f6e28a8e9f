/* The first bytes of the image that mlp_thumb.py calls. */
#include "${name}.h"

__attribute__((section(".entry"))) int mlp_entry(const ${name}_input_t *input, int16_t *scores) {
    return ${name}_predict(input, scores);
}
