/* The logarithm of the power in bands of one frame's spectrum. It follows features/stages/spectrum.py. */
#ifndef MLP_SPECTRUM_H
#define MLP_SPECTRUM_H

#include "mlp_fft.h"

#define MLP_HANN_LOSS 49

typedef struct {
    int frame, channels, bands, frame_bits;
    const int16_t *edges, *hann, *places, *twiddles;
} mlp_spectrum_t;

/* The power of the bins below `edge`, from the sums that mlp_fft_powers leaves. */
MLP_INLINE uint32_t mlp_power_below(const mlp_slot_t *sums, int edge, int middle, uint32_t total) {
    int bin = edge - 1;
    MLP_OPAQUE(bin);
    const uint32_t sum = (uint32_t)sums[bin].word;
    return bin >= middle ? total - sum : sum;
}

MLP_PHASE void mlp_band_levels(const mlp_slot_t *sums, int middle, uint32_t total, int16_t *levels, int base, int bands,
                               const int16_t *edges) {
    uint32_t below = mlp_power_below(sums, MLP_READ_16(edges), middle, total);
    const int16_t *last = edges + bands;
    MLP_OPAQUE(last); /* or both are worked out again for each band */
    MLP_OPAQUE(sums);
    do {
        const uint32_t through = mlp_power_below(sums, MLP_READ_16(++edges), middle, total);
        const int level = mlp_logarithm(through - below + 1) + base;
        *levels++ = (int16_t)(level < 0 ? 0 : level);
        below = through;
    } while (edges != last);
}

MLP_INLINE void mlp_run_spectrum(const mlp_spectrum_t *stage, const int16_t *inputs, int16_t *outputs,
                                 int32_t *scratch) {
    mlp_slot_t *const slots = (mlp_slot_t *)scratch;
    const int halvings = stage->frame_bits - 1;
    for (int channel = 0; channel < stage->channels; channel++) {
        const mlp_centring_t centring = mlp_centring(inputs + channel, stage->frame_bits, stage->channels);
        const int base = 2 * MLP_LOG_STEPS * (halvings - centring.shift) + MLP_HANN_LOSS;
        mlp_first_pass(inputs + channel, slots, stage->frame_bits, stage->channels, centring, stage->hann, stage->places);
        const uint32_t total = mlp_fft(slots, stage->frame_bits - 1, stage->twiddles);
        mlp_band_levels(slots, stage->frame / 4, total, outputs + channel * stage->bands, base, stage->bands, stage->edges);
        MLP_OPAQUE(channel); /* or each gets code of its own */
    }
}

#endif
