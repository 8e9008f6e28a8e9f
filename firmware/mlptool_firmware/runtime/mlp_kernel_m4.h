/* Cortex-M4: SMLAD multiplies two inputs by two weights, and adds both products, in one cycle. The halves of a word
 * of weights belong to two neighbouring inputs, and each half serves HALF_LANES outputs. Weights are signed.
 *
 * Q7 needs to unpack only every other weight (WHOLE_HALVES). A half is then 256 * upper + lower. One sum takes the
 * halves whole and one takes the lower bytes, and their difference is 256 times the upper bytes' sum. That fits 32
 * bits if the sums are short. For other sums, mlp_m4_long_sums.h has a narrower tile.
 *
 * Weights are stored tile by tile, so that rows start on lines of flash and neighbours share them:
 *   the tile's first sums, if there is only ONE_CALL | the rows of the dense inputs or the head | the entries' rows
 * An entry's offset therefore counts inputs, and each tile scales it to its own rows.
 *
 * One-bit inputs with packed sums use the same rows. The halves then belong to the two outputs of a sum, and are only
 * added. Other one-bit inputs take the tile of mlp_thumb2.h. That file maps the registers; in a SWEEP here:
 *   r0    a pair of inputs, as two halves; weights if the inputs are ones
 *   r1    dense: weights; listed: the row's address
 *   r4    weights
 *   r5    unpacked weights, or weights if nothing is unpacked there */

.set CAN_TAKE_HEAD, 1
.set CAN_CLAMP, 1
.set CAN_PACK_BYTES, 1

.macro mlp_check
    mlp_require (METHOD==MLP_DENSE||METHOD==MLP_SKIP_PAIRS||METHOD==MLP_ONES||METHOD==MLP_ONES_PACKED), "no such method"
    mlp_require (HEAD==INPUTS||(HEAD&3)==0), "a head has whole steps"
    mlp_require (TILE==8||(TILE==4&&BITS==8&&(METHOD==MLP_DENSE||HEAD>0))), "a tile has 8 sums, or 4 in Q7"
.endm

/* ---- ENTER ---- */

.macro mlp_enter
    .set PACKED, (METHOD == MLP_ONES_PACKED) & 1
    .set HAS_ENTRIES, (METHOD != MLP_DENSE && HEAD < INPUTS) & 1
    .set ONE_CALL, (METHOD == MLP_DENSE || HEAD || OUTPUT_BITS) & 1
    .if METHOD == MLP_DENSE
        .set PAIRS, INPUTS / 2 /* that are swept in order */
        .set PAIR_BYTES, 2 * INPUT_BYTES
        .set ODD_INPUT, INPUTS % 2
    .else
        .set PAIRS, (HEAD + 1) / 2
        .set PAIR_BYTES, 4
        .set ODD_INPUT, 0
    .endif
    .set PAIRS_IN_A_STEP, 8 / TILE
    mlp_push_frame 0, (PAIRS/PAIRS_IN_A_STEP*PAIRS_IN_A_STEP*PAIR_BYTES)
.endm

/* ---- START and FINISH ---- */

/* From the upper bytes' sum to the whole halves' sum, and back. */
.macro mlp_mix lower, upper, index
    .if WHOLE_HALVES && \index < WIDTH
        add \upper, \lower, \upper, lsl #8
    .endif
.endm

.macro mlp_separate lower, upper, index
    .if WHOLE_HALVES && \index < WIDTH
        sub \upper, \upper, \lower
        .if OUTPUT_BITS == 0 /* or else the output's shift does this too */
            asr \upper, \upper, #8
        .endif
    .endif
.endm

.macro mlp_on_pairs op
    \op r6, r7, 1
    \op r8, r9, 3
    \op r10, r11, 5
    \op r12, lr, 7
.endm

.macro mlp_in_both_halves register, value
    movw \register, #(\value) & 0xffff
    movt \register, #(\value) & 0xffff
.endm

/* Two outputs, as the halves of r4. There SSUB16 compares both with a bound, and SEL chooses for each. */
.macro mlp_two_outputs lower, upper, index
    .if \index <= WIDTH
        mlp_shift_and_saturate \lower
        .if \index < WIDTH
            mlp_shift_and_saturate \upper, (8*WHOLE_HALVES)
        .endif
        pkhbt r4, \lower, \upper, lsl #16
        .if LOW != HIGH
            ssub16 \lower, r4, r0
            sel r4, r0, r4
        .endif
        .if LOW != HIGH && LOW != 0
            ssub16 \lower, r4, r1
            sel r4, r4, r1
        .endif
        .if \index < WIDTH
            str r4, [r3, #2 * \index - 2]
        .else
            strh r4, [r3, #2 * \index - 2]
        .endif
    .endif
.endm

.macro mlp_paired_outputs
    .if LOW != HIGH
        mlp_in_both_halves r0, HIGH
    .endif
    .if LOW != HIGH && LOW != 0
        mlp_in_both_halves r1, LOW
    .endif
    mlp_on_pairs mlp_two_outputs
.endm

/* ---- SWEEP ---- */

.macro mlp_add_halves sum, halves
    .if PACKED
        sadd16 \sum, \sum, \halves
    .else
        smlad \sum, \halves, r0, \sum
    .endif
.endm

.macro mlp_add_bytes sum, word, rotation
    sxtab16 \sum, \sum, \word, ror #\rotation
.endm

/* One byte of each half, extended by its sign. Q4 keeps the byte's upper nibble. */
.macro mlp_byte_lane lane, word, rotation
    .if FIRST + \lane >= WIDTH
    .elseif PACKED && BITS == 8
        mlp_on (FIRST+\lane), mlp_add_bytes, \word, \rotation
    .elseif PACKED
        .if \rotation == 0
            and r5, \word, #0xf0f0f0f0
        .endif
        mlp_on (FIRST+\lane), mlp_add_bytes, r5, \rotation
    .else
        sxtb16 r5, \word, ror #\rotation
        .if BITS == 4
            bic r5, r5, #0x000f000f
        .endif
        mlp_on (FIRST+\lane), mlp_add_halves, r5
    .endif
.endm

/* Adds a word of weights to the sums from FIRST on, and moves FIRST past them. */
.macro mlp_paired_word word
    .if FIRST >= WIDTH
    .elseif HALF_LANES == 1
        mlp_on FIRST, mlp_add_halves, \word
    .elseif WHOLE_HALVES
        .if FIRST + 1 < WIDTH
            mlp_on (FIRST+1), mlp_add_halves, \word
        .endif
        sxtb16 \word, \word
        mlp_on FIRST, mlp_add_halves, \word
    .elseif BITS == 8
        mlp_byte_lane 0, \word, 0
        mlp_byte_lane 1, \word, 8
    .else /* Q4: the upper nibbles as they lie, then the lower ones, moved up */
        mlp_byte_lane 1, \word, 0
        mlp_byte_lane 3, \word, 8
        lsls \word, #4
        mlp_byte_lane 0, \word, 0
        mlp_byte_lane 2, \word, 8
    .endif
    .set FIRST, FIRST + HALF_LANES
.endm

.macro mlp_load_word register, row, index
    .if \index < WORDS
        ldr \register, [\row, #AT + 4 * (\index)]
    .endif
.endm

/* The row at `row` + AT, in runs of as many loads as there are free registers: r4, any `spare` one, and perhaps r5.
 * The two last arguments are macros whose loads join the first and the last run. */
.macro mlp_paired_row row, spare, after_first_run, after_last_run
    .set FIRST, 0
    .set WORD, 0
    .set RUN, 1 + R5_IS_FREE
    .ifnc \spare, none
        .set RUN, RUN + 1
    .endif
    .rept (WORDS + RUN - 1) / RUN
        mlp_load_word r4, \row, WORD
        .ifnc \spare, none
            mlp_load_word \spare, \row, (WORD+1)
        .endif
        .if R5_IS_FREE
            mlp_load_word r5, \row, (WORD+RUN-1)
        .endif
        .if WORD == 0
            \after_first_run
        .endif
        .set WORD, WORD + RUN
        .if WORD >= WORDS
            \after_last_run
        .endif
        mlp_paired_word r4
        .ifnc \spare, none
            mlp_paired_word \spare
        .endif
        .if R5_IS_FREE && WORD <= WORDS
            mlp_paired_word r5
        .endif
    .endr
.endm

.macro mlp_nothing
.endm

/* Pair number `index` from r3 on. Call mlp_spread_pair after the run of loads. */
.macro mlp_load_pair register, index
    .if PAIR_BYTES == 2
        ldrh \register, [r3, #2 * (\index)]
    .else
        ldr \register, [r3, #4 * (\index)]
    .endif
.endm

.macro mlp_spread_pair register
    .if PAIR_BYTES == 2 /* two bytes, over the two halves */
        orr \register, \register, \register, lsl #8
        uxtb16 \register, \register
    .endif
.endm

.macro mlp_next_pair
    mlp_load_pair r0, STEP
    mlp_spread_pair r0
.endm

.macro mlp_dense_pair
    .set AT, 4 * WORDS * STEP
    .if R5_IS_FREE && WORDS % 3 /* the last run leaves r5 alone */
        mlp_paired_row r2, r1, mlp_next_pair, mlp_load_end
    .else
        mlp_paired_row r2, r1, mlp_next_pair, mlp_nothing
        mlp_load_end
    .endif
.endm

.macro mlp_sweep_in_order
    mlp_over_steps PAIRS, MOST_IN_ORDER, mlp_dense_pair, PAIR_BYTES, (4*WORDS)
    .if ODD_INPUT
        .set AT, 0
        mlp_load_input r0, 0 /* its upper half meets weights of zero */
        mlp_paired_row r2, r1, mlp_nothing, mlp_nothing
        adds r2, #4 * WORDS
    .endif
.endm

.macro mlp_load_value
    ldr r0, [r3], #8
.endm

.macro mlp_load_offset
    ldr r1, [r3, #4]
.endm

.macro mlp_skip_to_offset
    ldr r1, [r3, #12]
    adds r3, #8
.endm

.macro mlp_listed_pair
    .set AT, 0
    .if PACKED
        mlp_paired_row r1, r0, mlp_nothing, mlp_skip_to_offset
    .else
        mlp_paired_row r1, none, mlp_load_value, mlp_load_offset
    .endif
.endm

/* Where STRIDE is no power of two the tile is a narrow one, and lr is free to hold it. */
.macro mlp_scale_offset
    .if STRIDE & (STRIDE - 1)
        mul r1, r1, lr
        adds r1, r2
    .endif
    .irp bits, 1, 2, 3, 4, 5
        .if STRIDE == 1 << \bits
            adds r1, r2, r1, lsl #\bits
        .endif
    .endr
.endm

.macro mlp_sweep_entries row
    .set STRIDE, 2 * WORDS << PACKED /* bytes for each input */
    .if STRIDE & (STRIDE - 1)
        mov lr, #STRIDE
    .endif
    mlp_over_list MOST_LISTED, \row, mlp_scale_offset
    .if WIDTH == TILE && OUTPUTS > TILE
        mlp_add r2, r2, (4*WORDS*((INPUTS-HEAD+1-PACKED)>>(1-PACKED))), r4
    .endif
.endm

/* ---- The tile ---- */

/* Steps to a round. Longer rounds are faster, and a layer may spend more flash on them the more its weights take. */
.macro mlp_choose_rounds
    .set MOST_LISTED, 2 + 2 * ((WIDTH == TILE || WIDTH <= 2) && R5_IS_FREE)
    .set MOST_IN_ORDER, MOST_LISTED
    .if HEAD /* it takes most of the time */
        .set MOST_LISTED, 2
    .endif
    .if WIDTH == TILE && R5_IS_FREE && PAIRS * OUTPUTS >= 32768
        .set MOST_IN_ORDER, 16
    .elseif WIDTH == TILE && R5_IS_FREE && PAIRS * OUTPUTS >= 16384
        .set MOST_IN_ORDER, 12
    .elseif WIDTH == TILE && R5_IS_FREE && (PAIRS * OUTPUTS >= 4096 || (PAIRS <= 8 && HAS_ENTRIES == 0))
        .set MOST_IN_ORDER, 8
    .endif
.endm

.macro mlp_paired_tile
    .set HALF_LANES, 16 / BITS + ((BITS == 32) & 1) /* sums that one word serves */
    .set WORDS, (WIDTH + HALF_LANES - 1) / HALF_LANES /* in a row */
    .set WHOLE_HALVES, (BITS == 8 && SHORT_SUMS) & 1
    .set R5_IS_FREE, (BITS >= 16 || WHOLE_HALVES || (PACKED && BITS == 8)) & 1 /* from unpacking */
    mlp_choose_rounds
    /* START */
    .if ONE_CALL /* the exporter has mixed them */
        mlp_move_sums ldm, r2
    .else
        ldr r1, [sp, #START_SLOT]
        mlp_move_sums ldm, r1
        mlp_keep_start
        mlp_on_pairs mlp_mix
    .endif
    /* SWEEP */
    .if OUTPUTS > TILE /* or else r3 is still as it came */
        ldr r3, [sp, #INPUTS_SLOT]
    .endif
    mlp_sweep_in_order
    .if HAS_ENTRIES
        mlp_sweep_entries mlp_listed_pair
    .endif
    /* FINISH */
    mlp_on_pairs mlp_separate
    mlp_store_tile mlp_paired_outputs
.endm

#include "mlp_m4_long_sums.h"

.macro mlp_tile
    .if METHOD == MLP_ONES
        mlp_listed_lane_tile
    .elseif TILE == 4
        mlp_long_tile
    .else
        mlp_paired_tile
    .endif
.endm
