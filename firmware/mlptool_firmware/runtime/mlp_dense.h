/* Running a dense layer. It follows program/dense.py. */
#ifndef MLP_DENSE_H
#define MLP_DENSE_H

#include "mlp_activate.h"
#include "mlp_kernel_portable.h"
#include "mlp_list.h"

/* For small layers, in plain C, with nothing stored but the outputs. */
MLP_INLINE void mlp_run_directly(const mlp_layer_t *layer, const void *inputs, int16_t *outputs) {
    if (layer->method == MLP_DENSE && layer->inputs <= MLP_FEW_INPUTS) mlp_run_neurons(layer, inputs, outputs);
    else mlp_run_tiles(layer, layer->bias, inputs, 0, outputs);
}

/* `sums` and `list` are scratch space. `outputs` may be the same array as `inputs`. */
MLP_INLINE void mlp_run_kernel(const mlp_layer_t *layer, const void *inputs, int16_t *outputs, int32_t *sums,
                               mlp_entry_t *list) {
    void *const results = layer->kernel_finishes ? (void *)outputs : (void *)sums;
    MLP_BARRIER(); /* the stage before kept other types in the same space */
    if (!mlp_is_listed(layer)) {
        layer->kernel(results, layer->bias, layer->weights, inputs);
    } else {
        const void *const end = mlp_skip(layer, inputs, layer->inputs - layer->inputs % MLP_GROUP);
        const int32_t *start = layer->bias;
        unsigned offset = 0;
        int more;
        do {
            more = mlp_fill_list(layer, list, &inputs, &offset, end);
            layer->kernel(results, start, layer->weights, list);
            start = MLP_FLASH_APART ? 0 : sums;
        } while (more);
    }
    if (!layer->kernel_finishes) mlp_activate(layer, sums, outputs);
}

/* For the dense assembly kernels, which do not clamp. */
MLP_INLINE const int16_t *mlp_clamped(const mlp_layer_t *layer, const void *inputs, int16_t *copy) {
    const int group = MLP_FLASH_APART ? 1 : 4, rest = layer->inputs & (group - 1);
    int16_t *next = copy;
    for (; next != copy + layer->inputs - rest; next += group, inputs = mlp_skip(layer, inputs, group))
        MLP_UNROLL(i, group, next[i] = (int16_t)mlp_input(layer, inputs, i); MLP_STORE_NOW(next[i]));
    MLP_UNROLL(i, rest, next[i] = (int16_t)mlp_input(layer, inputs, i));
    return copy;
}

#endif
