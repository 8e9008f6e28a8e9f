/* Puts what a board learns from after the scores. It follows CopyStage in program/learning.py. */
#ifndef MLP_COPY_H
#define MLP_COPY_H

#include "mlp_support.h"

typedef struct {
    int count, byte_inputs;
} mlp_copy_t;

MLP_INLINE void mlp_copy_group(const mlp_copy_t *stage, const void *inputs, int16_t *outputs, int count) {
    MLP_UNROLL(k, count, {
        int value = stage->byte_inputs ? ((const uint8_t *)inputs)[k] : ((const int16_t *)inputs)[k];
        MLP_OPAQUE(value); /* or this becomes a call of memcpy, and there may be no library */
        outputs[k] = (int16_t)value;
    });
}

MLP_INLINE void mlp_run_copy(const mlp_copy_t *stage, const void *inputs, int16_t *outputs, int32_t *scratch) {
    const int group = MLP_FLASH_APART ? 1 : 4, rest = stage->count % group;
    (void)scratch;
    for (const int16_t *const end = outputs + stage->count - rest; outputs != end; outputs += group) {
        mlp_copy_group(stage, inputs, outputs, group);
        inputs = (const uint8_t *)inputs + (stage->byte_inputs ? group : 2 * group);
    }
    mlp_copy_group(stage, inputs, outputs, rest);
}

#endif
