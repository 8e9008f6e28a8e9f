/* A drawing as places at even distances along the pen's path, and the direction from each to the next.
 * It follows features/stages/strokes.py. */
#ifndef MLP_STROKES_H
#define MLP_STROKES_H

#include "mlp_clamp.h"
#include "mlp_divide.h"
#include "mlp_extent.h"
#include "mlp_product.h"

#define MLP_STROKES_REACH 1023
#define MLP_STROKES_SCALE_BITS 18
#define MLP_STROKES_SHARE_BITS 10
#define MLP_STROKES_DIRECTION_BITS 8

typedef struct {
    int points, places;
} mlp_strokes_t;

/* The scratch space holds these for x and for y. */
enum { MLP_STROKES_SUM = 0, MLP_STROKES_SCALE = 2 }; /* of the lowest and the highest; and with _SCALE_BITS */

MLP_OUT_OF_LINE void mlp_strokes_box(const int16_t *inputs, int points, int32_t *box) {
    int32_t *const sides = box + MLP_STROKES_SCALE;
    for (int axis = 0; axis < 2; axis++) {
        int lowest = inputs[axis];
        unsigned range = 0;
        for (const int16_t *at = inputs, *const end = at + 2 * points; at != end; at += 2)
            mlp_widen(&lowest, &range, at[axis]);
        box[MLP_STROKES_SUM + axis] = 2 * (int32_t)lowest + (int32_t)range;
        sides[axis] = (int32_t)range;
    }
    const int32_t longer = sides[0] > sides[1] ? sides[0] : sides[1];
    const int32_t room = (int32_t)2 * MLP_STROKES_REACH << MLP_STROKES_SCALE_BITS;
    for (int axis = 0; axis < 2; axis++) sides[axis] = mlp_divide(room, longer ? sides[axis] + longer : 1);
}

/* One line of the path, scaled. */
typedef struct {
    const int16_t *point; /* at which it ends */
    int end[2], move[2];
} mlp_line_t;

MLP_INLINE void mlp_strokes_move(mlp_line_t *line, const int16_t *point, const int32_t *box) {
    MLP_UNROLL(axis, 2, {
        const int32_t from_middle = (int32_t)2 * point[axis] - box[MLP_STROKES_SUM + axis % 2];
        const int end = mlp_narrow(from_middle * box[MLP_STROKES_SCALE + axis % 2], MLP_STROKES_SCALE_BITS);
        line->move[axis % 2] = end - line->end[axis % 2];
        line->end[axis % 2] = end;
    });
}

/* At the first point, on a line of no length. */
MLP_PHASE void mlp_strokes_start(mlp_line_t *line, const int16_t *point, const int32_t *box) {
    line->end[0] = line->end[1] = 0;
    mlp_strokes_move(line, line->point = point, box);
    line->move[0] = line->move[1] = 0;
}

/* Goes on to the next line, and returns its length. No place lies on a line of no length, so its move is not set. */
MLP_PHASE int mlp_strokes_next(mlp_line_t *line, const int32_t *box) {
    const int16_t *const point = line->point += 2;
    if (point[0] == point[-2] && point[1] == point[-1]) return 0; /* much of a sample is the last point, repeated */
    mlp_strokes_move(line, point, box);
    const int x = line->move[0] < 0 ? -line->move[0] : line->move[0];
    const int y = line->move[1] < 0 ? -line->move[1] : line->move[1];
    const int longer = x > y ? x : y, aslant = longer - (longer >> 3) + ((x > y ? y : x) >> 1);
    return longer > aslant ? longer : aslant;
}

MLP_INLINE void mlp_run_strokes(const mlp_strokes_t *stage, const int16_t *inputs, int16_t *outputs, int32_t *scratch) {
    const int gaps = stage->places - 1;
    mlp_line_t line;
    mlp_strokes_box(inputs, stage->points, scratch);
    mlp_strokes_start(&line, inputs, scratch);
    int32_t total = 0;
    while (line.point != inputs + 2 * (stage->points - 1)) total += mlp_strokes_next(&line, scratch);

    /* Distances count 1 / gaps. `ahead` is that from the start of the present line to the next place. */
    mlp_strokes_start(&line, inputs, scratch);
    int32_t span = 0, ahead = 0;
    for (int place = 0; place < stage->places; place++, ahead += total) {
        for (; span < ahead; span = mlp_product(mlp_strokes_next(&line, scratch), gaps)) ahead -= span;
        const int share = (int)mlp_divide(ahead << MLP_STROKES_SHARE_BITS, span ? span : 1);
        MLP_UNROLL(axis, 2, {
            const int move = line.move[axis % 2], along = mlp_narrow(mlp_product(move, share), MLP_STROKES_SHARE_BITS);
            outputs[2 * place + axis] = (int16_t)(line.end[axis % 2] - move + along);
        });
    }

    const int32_t gain = mlp_divide((int32_t)gaps << (MLP_STROKES_DIRECTION_BITS + MLP_STROKES_SHARE_BITS), total + gaps);
    for (int k = 0; k < 2 * gaps; k++)
        outputs[2 * stage->places + k] = (int16_t)mlp_narrow((outputs[k + 2] - outputs[k]) * gain, MLP_STROKES_SHARE_BITS);
}

#endif
