/* A second last layer in RAM, which learns. It follows Correction in program/learning.py, which has the limits that
 * keep every product and sum below 2 ** 30. A look holds the model's scores, and then its last layer's inputs. */
#ifndef MLP_CORRECTION_H
#define MLP_CORRECTION_H

#include "mlp_divide.h"
#include "mlp_lessons.h"
#include "mlp_product.h"

#define MLP_RATE_BITS 8
#define MLP_HIGHEST_RATE ((int32_t)1 << 21)
#define MLP_INVERSE_BITS 29
#define MLP_LEAST_SHARE 43

typedef struct {
    int inputs, classes, rejects, input_shift, weight_shift, margin, least_length;
} mlp_correction_t;

typedef struct {
    int16_t row; /* the place of its first weight */
    int16_t seen;
} mlp_active_t; /* an input that is not zero */

MLP_INLINE int mlp_seen(const mlp_correction_t *rule, const int16_t *look, int input) {
    return mlp_saturate(look[rule->classes + rule->rejects + input], rule->input_shift, 7, 1);
}

MLP_INLINE int mlp_highest(const int16_t *scores, int count) {
    int highest = *scores;
    while (--count)
        if (*++scores > highest) highest = *scores;
    return highest;
}

/* The scores of `width` classes from `first` on, whose sums stay in registers. */
MLP_INLINE void mlp_correct_tile(const mlp_correction_t *rule, const int16_t *weights, const int16_t *look,
                                 int16_t *scores, int first, int width) {
    int32_t sums[8];
    MLP_UNROLL(k, width, sums[k] = 0);
    weights += first;
    for (int input = 0; input < rule->inputs; input++) {
        const int seen = mlp_seen(rule, look, input);
        if (seen) MLP_UNROLL(k, width, sums[k] = mlp_add_product(sums[k], seen, weights[input * rule->classes + k]));
    }
    MLP_UNROLL(k, width, scores[first + k] = (int16_t)mlp_saturate(look[first + k] + (sums[k] >> rule->weight_shift), 0, 15, 1));
}

MLP_INLINE void mlp_answer_correction(const mlp_correction_t *rule, const int16_t *weights, const int16_t *look,
                                      int16_t *scores) {
    const int most = MLP_FLASH_APART ? 3 : 6, tiles = (rule->classes + most - 1) / most;
    const int width = (rule->classes + tiles - 1) / tiles, rest = rule->classes % width;
    for (int first = 0; first != rule->classes - rest; first += width)
        mlp_correct_tile(rule, weights, look, scores, first, width);
    if (rest) mlp_correct_tile(rule, weights, look, scores, rule->classes - rest, rest);
    if (rule->rejects) {
        const int32_t lead = (int32_t)look[rule->classes] - mlp_highest(look, rule->classes);
        for (int k = 0; k < rule->classes; k++)
            if (MLP_RARELY(scores[k] + lead > INT16_MAX)) scores[k] = (int16_t)(INT16_MAX - lead);
        scores[rule->classes] = (int16_t)mlp_saturate(mlp_highest(scores, rule->classes) + lead, 0, 15, 1);
    }
}

/* Out of line, the loop has the registers to itself. */
MLP_OUT_OF_LINE void mlp_move_class(int16_t *weights, mlp_sums_t *sums, int class_index, int32_t rate,
                                    const mlp_active_t *active, const mlp_active_t *end) {
    mlp_sums_t own = {0, 0}; /* as if this were the first class */
    weights += class_index;
    do {
        const int32_t moved = active->seen * rate + (int32_t)weights[active->row] * (1 << MLP_RATE_BITS);
        mlp_change(&own, weights, active->row, mlp_saturate(moved + (1 << (MLP_RATE_BITS - 1)), MLP_RATE_BITS, 15, 1));
    } while (++active != end);
    sums->plain += own.plain;
    sums->weighted += own.weighted + own.plain * (unsigned)class_index;
}

/* `scores` holds the present answer to the look, and is used up. `active` is scratch space, with room for every input. */
MLP_INLINE void mlp_teach_correction(const mlp_correction_t *rule, int16_t *weights, mlp_sums_t *sums,
                                     const int16_t *look, int16_t *scores, int label, mlp_active_t *active) {
    int16_t *const shortfalls = scores;
    const int32_t wanted = (int32_t)scores[label] - rule->margin;
    scores[label] = INT16_MIN;
    const int32_t strongest = mlp_highest(scores, rule->classes), worst = strongest - wanted;
    if (worst <= 0) return;
    const int32_t spared = worst > rule->margin ? strongest - rule->margin : wanted; /* rivals up to this score are left alone */
    int32_t total = 0, length = rule->least_length;
    for (int k = 0; k < rule->classes; k++)
        total += shortfalls[k] = (int16_t)(k != label && scores[k] > spared ? scores[k] - spared : 0);

    mlp_active_t *end = active;
    for (int input = 0; input < rule->inputs; input++) {
        const int seen = mlp_seen(rule, look, input);
        if (!seen) continue;
        end->row = (int16_t)(input * rule->classes);
        end++->seen = (int16_t)seen;
        length += seen * seen;
    }
    const int32_t inverse = mlp_divide((int32_t)1 << MLP_INVERSE_BITS, total), step = mlp_clamp(worst, 0, 0, 2 * rule->margin);
    int32_t rate = mlp_divide(step << (rule->weight_shift + MLP_RATE_BITS - 2), length);
    if (rate > MLP_HIGHEST_RATE) rate = MLP_HIGHEST_RATE;
    for (int k = 0; k < rule->classes; k++) {
        const int32_t share = shortfalls[k] * inverse >> (MLP_INVERSE_BITS - MLP_RATE_BITS);
        if (k != label && share < MLP_LEAST_SHARE) continue;
        const int32_t own_rate = k == label ? rate : -(rate * share >> MLP_RATE_BITS);
        if (own_rate && end != active) mlp_move_class(weights, sums, k, own_rate, active, end);
    }
}

#endif
