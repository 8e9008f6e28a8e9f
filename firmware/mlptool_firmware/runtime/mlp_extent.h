/* The sum of some readings, and their lowest and highest. */
#ifndef MLP_EXTENT_H
#define MLP_EXTENT_H

#include "mlp_support.h"

typedef struct {
    int32_t total, lowest, highest;
} mlp_extent_t;

/* Makes the range take in the reading. Without a sign, one comparison finds a reading beyond either end. */
MLP_INLINE void mlp_widen(int *lowest, unsigned *range, int reading) {
    const unsigned height = (unsigned)reading - (unsigned)*lowest;
    if (MLP_RARELY(height > *range)) {
        *range = reading < *lowest ? *range - height : height;
        *lowest = reading < *lowest ? reading : *lowest;
        MLP_OPAQUE(*range); /* or all this is done for every reading, to save the branch */
    }
}

#endif
