/* Cortex-M3. Listed inputs take the tile of mlp_thumb2.h, which also maps the registers.
 *
 * A multiply-add takes two cycles here and an addition one, which may shift its operand for free. So dense layers
 * halve the multiplications, as Winograd did:
 *
 *   x0 * w0 + x1 * w1 = (x0 + w1) * (x1 + w0) - x0 * x1 - w0 * w1
 *
 * The exporter takes w0 * w1 out of the bias. x0 * x1 is the same for all outputs, so ENTER adds it up once. The
 * identity holds modulo 2 ** 32, and so also where w0 and w1 are shifted words of weights.
 *
 * In a dense SWEEP:
 *   r0, r1     x0 and x1
 *   r4, r10    the row of x0
 *   r5, r11    the row of x1
 *   r6-r9      the four sums
 *   r12, lr    the two factors */

#define OFFSET_SLOT OWN_SLOTS      /* the weights' offset times the inputs' total */
#define EXCESS_SLOT (OWN_SLOTS + 4) /* minus that, and minus the sum of all x0 * x1 */

.macro mlp_check
    mlp_require (METHOD==MLP_DENSE||METHOD==MLP_SKIP_ZEROS||METHOD==MLP_ONES||METHOD==MLP_ONES_PACKED), "no such method"
    mlp_require (TILE==8-4*((METHOD==MLP_DENSE)&1)), "a dense tile has 4 sums, and a listed one 8"
.endm

/* ---- ENTER ---- */

.macro mlp_over_pairs most, op, weight_bytes
    mlp_over_steps (INPUTS/2), \most, \op, (2*INPUT_BYTES), \weight_bytes
.endm

.macro mlp_totals_step
    mlp_load_input r0, (2*STEP)
    mlp_load_input r1, (2*STEP+1)
    mlp_load_end
    add r4, r0
    add r4, r1
    mls r6, r0, r1, r6
.endm

.macro mlp_totals
    movs r4, #0
    movs r6, #0
    mlp_over_pairs 4, mlp_totals_step, 0
    .if INPUTS % 2
        mlp_load_input r0, 0
        add r4, r0
    .endif
    lsls r4, #BITS - 1
    subs r6, r4
    str r4, [sp, #OFFSET_SLOT]
    str r6, [sp, #EXCESS_SLOT]
.endm

.macro mlp_enter
    .if METHOD == MLP_DENSE
        mlp_push_frame 8, (INPUTS/2*2*INPUT_BYTES)
        mlp_totals
    .else
        mlp_push_frame 0
    .endif
.endm

/* ---- START: each sum begins below zero by what the sweep adds too much. ---- */

/* From the last sum down. A lane also collects the offsets of the lanes above it. */
.macro mlp_begin_sum
    .set SUM, WIDTH - 1 - K
    .if SUM == WIDTH - 1 || (SUM + 1) % LANES == 0
        .set ABOVE, 0
        mlp_on SUM, mov, r0
    .else
        .set ABOVE, ABOVE + 1
        mlp_on (SUM+1), mlp_begin_below
    .endif
.endm

.macro mlp_begin_below above
    .set OUTER_ON, ON
    mlp_on SUM, mlp_less_offset, \above
    .set ON, OUTER_ON
.endm

.macro mlp_less_offset sum, above
    sub \sum, \above, r1, lsl #BITS * ABOVE
.endm

/* ---- SWEEP ---- */

/* Adds (x0 + w1) * (x1 + w0) to the sums from FIRST on, for a word of each row. */
.macro mlp_crossed_word first, second
    .set LANE, 0
    .rept LANES
        .if FIRST + LANE < WIDTH
            .if LANE
                add r12, r0, \second, lsr #LANE * BITS
                add lr, r1, \first, lsr #LANE * BITS
            .else
                add r12, r0, \second
                add lr, r1, \first
            .endif
            mlp_on (FIRST+LANE), mlp_mla, r12, lr
        .endif
        .set LANE, LANE + 1
    .endr
    .set FIRST, FIRST + LANES
.endm

.macro mlp_load_row register, offset
    .if BITS == 4
        ldrh \register, [r2, #\offset]
    .else
        ldr \register, [r2, #\offset]
    .endif
.endm

/* One pair of inputs. */
.macro mlp_crossed_rows
    .set FIRST, 0
    mlp_load_input r0, (2*STEP)
    mlp_load_input r1, (2*STEP+1)
    mlp_load_row r4, (2*ROW*STEP)
    mlp_load_row r5, (2*ROW*STEP+ROW)
    .if WORDS > 1
        ldr r10, [r2, #2 * ROW * STEP + 4]
        ldr r11, [r2, #2 * ROW * STEP + ROW + 4]
    .endif
    mlp_crossed_word r4, r5
    mlp_crossed_word r10, r11
    mlp_load_end
.endm

/* An input with no partner is multiplied plainly. */
.macro mlp_odd_row
    .set FIRST, 0
    mlp_load_input r0, 0
    .rept WORDS
        mlp_load_row r12, 0
        adds r2, #ROW / WORDS
        mlp_word r12
    .endr
.endm

/* ---- The tile ---- */

.macro mlp_winograd_tile
    .set WORDS, (WIDTH + LANES - 1) / LANES
    .set ROW, 4 * WORDS - 2 * ((BITS == 4) & 1) /* bytes; four Q4 weights are half of a word */
    /* START */
    ldr r3, [sp, #INPUTS_SLOT]
    ldr r0, [sp, #EXCESS_SLOT]
    ldr r1, [sp, #OFFSET_SLOT]
    mlp_each WIDTH, mlp_begin_sum
    /* SWEEP */
    .if WIDTH == TILE && INPUTS <= 17 && OUTPUTS >= 32 /* many short sweeps: they are worth having no loop */
        mlp_over_pairs 8, mlp_crossed_rows, (2*ROW)
    .elseif WIDTH == TILE
        mlp_over_pairs 4, mlp_crossed_rows, (2*ROW)
    .else
        mlp_over_pairs 2, mlp_crossed_rows, (2*ROW)
    .endif
    .if INPUTS % 2
        mlp_odd_row
    .endif
    /* FINISH */
    ldr r1, [sp, #START_SLOT]
    mlp_finish_lanes 0
.endm

.macro mlp_tile
    .if METHOD == MLP_DENSE
        mlp_winograd_tile
    .else
        mlp_listed_lane_tile
    .endif
.endm
