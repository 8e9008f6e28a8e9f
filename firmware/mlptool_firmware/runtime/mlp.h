/* The forward pass: no heap, no float, no library and no state. A model's .c file includes this; yours need not. */
#ifndef MLP_H
#define MLP_H

#include "mlp_activate.h"
#include "mlp_kernel_any.h"
#include "mlp_list.h"

MLP_INLINE void mlp_add_products(const mlp_layer_t *layer, int32_t *sums, const int32_t *start, const void *inputs) {
    if (!layer->kernel) mlp_sum_portably(layer, sums, start, inputs);
    else layer->kernel(sums, start || MLP_CORE == MLP_AVR ? start : sums, layer->weights, inputs);
}

/* `sums` and `list` are scratch space. `outputs` may be the same array as `inputs`. */
MLP_INLINE void mlp_run_layer(const mlp_layer_t *layer, const void *inputs, int16_t *outputs, int32_t *sums,
                              mlp_entry_t *list) {
    if (!mlp_is_listed(layer)) {
        mlp_add_products(layer, sums, layer->bias, inputs);
    } else {
        const void *const end = mlp_skip(layer, inputs, layer->inputs / MLP_GROUP * MLP_GROUP);
        const int32_t *start = layer->bias;
        unsigned offset = 0;
        int more;
        do {
            more = mlp_fill_list(layer, list, &inputs, &offset, end);
            mlp_add_products(layer, sums, start, list);
            start = 0;
        } while (more);
    }
    mlp_activate(layer, sums, outputs);
}

MLP_INLINE int mlp_first_highest(const int16_t *scores, int count) {
    int best = 0, highest = scores[0];
    if (count <= 16 && MLP_CORE != MLP_AVR) {
        MLP_UNROLL(k, count, if (k && scores[k] > highest) highest = scores[best = k]);
        return best;
    }
    for (int k = 1; k < count; k++)
        if (scores[k] > highest) highest = scores[best = k];
    return best;
}

#endif
