/* Listing the inputs that are not zero, so that a kernel never loads the weights of the others. */
#ifndef MLP_LIST_H
#define MLP_LIST_H

#include "mlp_layer.h"

#define MLP_GROUP 8 /* inputs between two checks for room in the list */

typedef struct {
    mlp_entry_t *next;
    int total;
} mlp_list_t;

/* On Thumb-2, a store that moves its pointer on takes a cycle. Compilers prefer a double store and an addition, which
 * take four. They need not know what is stored, since only a kernel in assembly reads it. */
#define MLP_STORES_MOVE_ON (MLP_CORE == MLP_CORE_M3 || MLP_CORE == MLP_CORE_M4)

/* Half of an entry. */
MLP_INLINE void mlp_append(mlp_list_t *list, int word) {
#if MLP_STORES_MOVE_ON
    __asm__ volatile("str %1, [%0], #4" : "+&r"(list->next) : "r"(word));
#else
    int *const next = (int *)(void *)list->next;
    *next = word;
    list->next = (mlp_entry_t *)(void *)(next + 1);
#endif
}

MLP_INLINE int mlp_is_paired(const mlp_layer_t *layer) {
    return layer->method == MLP_SKIP_PAIRS;
}

/* Two inputs as the halves of one word. Only Cortex-M4 lists pairs, and it may load from any address. */
MLP_INLINE uint32_t mlp_pair(const mlp_layer_t *layer, const void *inputs, int index, int count) {
#if MLP_CORE == MLP_CORE_M4 && defined(__OPTIMIZE__)
    if (index + 1 < count && layer->byte_inputs && !layer->input_bits) {
        uint16_t bytes;
        __builtin_memcpy(&bytes, (const uint8_t *)inputs + index, 2);
        return bytes;
    }
    if (index + 1 < count && !layer->byte_inputs && __builtin_constant_p(layer->input_bits)) {
        uint32_t pair;
        __builtin_memcpy(&pair, (const int16_t *)inputs + index, 4);
        if (layer->input_bits) __asm__("ssat16 %0, %1, %0" : "+r"(pair) : "i"(layer->input_bits + 1));
        return pair;
    }
#endif
    const uint32_t second = index + 1 < count ? (uint16_t)mlp_input(layer, inputs, index + 1) : 0;
    return (uint16_t)mlp_input(layer, inputs, index) | second << (layer->byte_inputs ? 8 : 16);
}

/* An input, or the pair that starts with it. It is not clamped yet, so it only serves the test for zero. */
MLP_INLINE int mlp_raw_value(const mlp_layer_t *layer, const void *inputs, int index, int count) {
    return mlp_is_paired(layer) ? (int)mlp_pair(layer, inputs, index, count) : mlp_input(layer, inputs, index);
}

/* As the kernel takes it: a pair of bytes is spread over the two halves. */
MLP_INLINE int mlp_listed_value(const mlp_layer_t *layer, int raw) {
    return mlp_is_paired(layer) && layer->byte_inputs ? (int)(((uint32_t)raw | (uint32_t)raw << 8) & 0x00ff00ff) : raw;
}

/* Copies `count` inputs, up to a group. All are loaded before any is stored, since loads are faster in a run. */
MLP_INLINE void mlp_head_group(const mlp_layer_t *layer, mlp_list_t *list, const void *inputs, int count) {
    const int paired = mlp_is_paired(layer), words = (count + paired) >> paired, at_once = paired ? words : 0;
    int raw[MLP_GROUP / 2] = {0, 0, 0, 0};
    MLP_UNROLL(i, at_once, raw[i % 4] = mlp_raw_value(layer, inputs, 2 * i, count));
    MLP_UNROLL(i, words, {
        const int value = mlp_listed_value(layer, paired ? raw[i % 4] : mlp_input(layer, inputs, i));
        mlp_append(list, value);
        if (layer->needs_total) list->total += value;
    });
}

MLP_INLINE void mlp_list_head(const mlp_layer_t *layer, mlp_list_t *list, const void **inputs) {
    for (const void *const end = mlp_skip(layer, *inputs, layer->head / MLP_GROUP * MLP_GROUP); *inputs != end;) {
        mlp_head_group(layer, list, *inputs, MLP_GROUP);
        *inputs = mlp_skip(layer, *inputs, MLP_GROUP);
    }
    mlp_head_group(layer, list, *inputs, layer->head % MLP_GROUP);
}

MLP_INLINE void mlp_list_input(const mlp_layer_t *layer, mlp_list_t *list, const void *inputs, unsigned offset,
                               int index, int count) {
    if (index >= count || (mlp_is_paired(layer) && index % 2)) return;
    const int raw = mlp_raw_value(layer, inputs, index, count);
    if (mlp_is_skipped(raw)) return;
    const unsigned row = offset + (unsigned)index * layer->row_bytes;
    if (MLP_STORES_MOVE_ON && layer->method < MLP_ONES) {
        mlp_append(list, mlp_listed_value(layer, raw));
        mlp_append(list, (int)row);
    } else {
        if (layer->method < MLP_ONES) list->next->value = mlp_listed_value(layer, raw);
        list->next->offset = row;
        list->next++;
        MLP_KEEP_POINTER(list->next);
    }
    if (layer->needs_total && layer->method < MLP_ONES) list->total += raw;
}

MLP_INLINE int mlp_four_zeros(const mlp_layer_t *layer, const void *inputs) {
    if (layer->zero_percent < 70 || !layer->byte_inputs) return 0;
#if defined(__ARM_FEATURE_UNALIGNED) && defined(__GNUC__)
    uint32_t four;
    __builtin_memcpy(&four, inputs, 4);
    return !four;
#else
    (void)inputs;
    return 0;
#endif
}

MLP_INLINE void mlp_list_four(const mlp_layer_t *layer, mlp_list_t *list, const void *inputs, unsigned offset,
                              int first, int count) {
    if (first + 4 <= count && mlp_four_zeros(layer, mlp_skip(layer, inputs, first))) return;
    MLP_UNROLL(i, 4, mlp_list_input(layer, list, inputs, offset, first + i, count));
}

MLP_INLINE void mlp_list_group(const mlp_layer_t *layer, mlp_list_t *list, const void *inputs, unsigned offset,
                               int count) {
    mlp_list_four(layer, list, inputs, offset, 0, count);
    mlp_list_four(layer, list, inputs, offset, 4, count);
}

/* Lists inputs from *inputs on, until `end` or until the list is full, and moves *inputs and *offset past them.
 * Returns whether more are left. */
MLP_INLINE int mlp_fill_list(const mlp_layer_t *layer, mlp_entry_t *entries, const void **inputs, unsigned *offset,
                             const void *end) {
    const int paired = mlp_is_paired(layer), tested = layer->inputs - layer->head, rest = tested % MLP_GROUP;
    const int always_fits = layer->head || (tested + paired) >> paired < layer->list_size;
    /* Past here, a group and the inputs after the last group might not fit. */
    const int full = layer->list_size - 1 - ((MLP_GROUP + rest + 1) >> paired);
    mlp_list_t list = {entries, 0};
    MLP_KEEP_POINTER(list.next);
    if (layer->head) mlp_list_head(layer, &list, inputs);
    if (tested >= MLP_GROUP) {
        do {
            MLP_KEEP_POINTER(*inputs);
            mlp_list_group(layer, &list, *inputs, *offset, MLP_GROUP);
            *inputs = mlp_skip(layer, *inputs, MLP_GROUP);
            *offset += MLP_GROUP * layer->row_bytes;
            MLP_OPAQUE(*offset); /* or the compiler keeps one offset for each input of the group */
        } while (*inputs != end && (always_fits || list.next <= entries + full));
    }
    const int more = !always_fits && *inputs != end;
    if (!more) mlp_list_group(layer, &list, *inputs, *offset, rest);
    if (layer->needs_total) list.next->value = layer->method < MLP_ONES ? list.total : (int)(list.next - entries);
    list.next->offset = MLP_LIST_END;
    return more;
}

#endif
