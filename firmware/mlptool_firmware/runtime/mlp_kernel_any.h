/* The portable kernel: plain C for any chip, and for tiny layers on every chip.
 * Weights are signed, in one row per input. A Q4 byte holds two, the first in its low half. */
#ifndef MLP_KERNEL_ANY_H
#define MLP_KERNEL_ANY_H

#include "mlp_layer.h"

/* How many sums stay in registers while the inputs go by. */
#if defined(__AVR__) || MLP_CORE == MLP_M0PLUS
#define MLP_TILE 4
#else
#define MLP_TILE 8
#endif

MLP_INLINE int mlp_weight(const mlp_layer_t *layer, const int8_t *row, int k) {
    if (layer->weight_bits == 16) return MLP_READ_16((const int16_t *)(const void *)row + k);
    if (layer->weight_bits == 8) return MLP_READ_8(row + k);
    return k % 2 ? MLP_READ_8(row + k / 2) & ~15 : (int8_t)((uint8_t)MLP_READ_8(row + k / 2) << 4);
}

MLP_INLINE void mlp_add_row(const mlp_layer_t *layer, int32_t *tile, int width, const int8_t *row, int input) {
    if (layer->method == MLP_TEST_ZEROS && !input) return;
    MLP_UNROLL(k, width, tile[k] += (int32_t)mlp_weight(layer, row, k) * input);
}

MLP_INLINE void mlp_sum_tile(const mlp_layer_t *layer, int32_t *sums, const int32_t *start, const int8_t *rows,
                             const void *inputs, int width) {
    int32_t tile[16]; /* as many as MLP_UNROLL names; only `width` of them are real */
    MLP_UNROLL(k, width, tile[k] = start ? MLP_READ_32(start + k) : sums[k]);
    if (!mlp_is_listed(layer)) {
        const int whole = layer->inputs * width <= 48 && layer->inputs <= 16;
        const int group = whole ? layer->inputs : width <= 2 ? 8 : width <= 4 ? 4 : 1;
        const void *const end = mlp_skip(layer, inputs, layer->inputs / group * group);
        for (; inputs != end; inputs = mlp_skip(layer, inputs, group), rows += group * layer->row_bytes) {
            MLP_OPAQUE(rows);
            MLP_UNROLL(i, group, mlp_add_row(layer, tile, width, rows + i * layer->row_bytes, mlp_input(layer, inputs, i)));
        }
        MLP_UNROLL(i, layer->inputs % group,
                   mlp_add_row(layer, tile, width, rows + i * layer->row_bytes, mlp_input(layer, inputs, i)));
    } else {
        for (const mlp_entry_t *entry = (const mlp_entry_t *)inputs; entry->offset != MLP_LIST_END; entry++)
            mlp_add_row(layer, tile, width, rows + entry->offset, layer->method == MLP_ONES ? 1 : entry->value);
    }
    MLP_UNROLL(k, width, sums[k] = tile[k]);
}

MLP_INLINE void mlp_sum_portably(const mlp_layer_t *layer, int32_t *sums, const int32_t *start, const void *inputs) {
    const int rest = layer->outputs % MLP_TILE;
    const int8_t *rows = (const int8_t *)layer->weights;
    for (int tiles = layer->outputs / MLP_TILE; tiles > 0; tiles--) {
        mlp_sum_tile(layer, sums, start, rows, inputs, MLP_TILE);
        sums += MLP_TILE;
        if (start) start += MLP_TILE;
        rows += MLP_TILE * layer->weight_bits / 8;
    }
    if (rest) mlp_sum_tile(layer, sums, start, rows, inputs, rest);
}

#endif
