/* Helium, as in the Cortex-M55 and M85. Loads widen weights and inputs, so all are stored signed and plain.
 *
 * Dense: VMLADAVA adds eight products to one even register. A row is eight inputs' weights for each of up to six sums.
 * Where the inputs do not end with a whole vector, the last eight are taken, and zero weights meet those seen before.
 * Listed: VMLA adds one input times four weights to four sums, of up to 24. OUTPUTS fills whole vectors.
 * Q4: a byte serves two sums, as do its neighbours. In a list, those two are a vector apart.
 *
 *            dense                     listed
 *   r1       start, of this tile       the same
 *   r3       the next inputs           the list
 *   r5       sums, of this tile        the same
 *   r7       the next weights          the tile's weights
 *   r11      tiles left                the same
 *   lr       rounds left               the next entry
 *   r0, r2   sums                      an input, and its row of weights
 *   r4, r6, r8, r10: sums
 *   q0, q1   weights, in turn          the same
 *   q2       inputs                    with q3 to q7, the sums */

    .syntax unified
    .thumb
    .set CAN_CLAMP_INPUTS, 1

#define ROUND_ROWS 8 /* the most in one round of a dense sweep */

.macro mlp_check
    mlp_require (METHOD==MLP_DENSE||METHOD==MLP_SKIP_ZEROS||METHOD==MLP_ONES_PACKED), "no such method"
    .if METHOD == MLP_DENSE
        mlp_require (TILE==6&&INPUTS>=8), "a dense tile has six sums, and at least eight inputs"
    .else
        .set GROUP, 4 << ((BITS == 4) & 1) /* the sums that one load serves */
        mlp_require (TILE<=24&&TILE%GROUP==0&&OUTPUTS%GROUP==0), "a listed tile has up to 24 sums, in whole loads"
    .endif
.endm

/* `op register, args`, with the register of dense sum number `index`, or of listed vector number `index`. */
.macro mlp_on_sum index, op, args:vararg
    .set ON, 0
    .irp number, 0, 2, 4, 6, 8, 10
        .if METHOD == MLP_DENSE && ON == \index
            \op r\number, \args
        .endif
        .set ON, ON + 1
    .endr
    .set ON, 0
    .irp number, 2, 3, 4, 5, 6, 7
        .if METHOD != MLP_DENSE && ON == \index
            \op q\number, \args
        .endif
        .set ON, ON + 1
    .endr
.endm

/* ---- ENTER and LEAVE ---- */

.macro mlp_enter
    .set SAVES_VECTORS, METHOD != MLP_DENSE && OUTPUTS > 8
    push {r4-r8, r10, r11, lr}
    .if SAVES_VECTORS
        vpush {d8-d15}
    .endif
    mov r5, r0
    mov r7, r2
    .if FULL_TILES > 1
        movw r11, #FULL_TILES
    .endif
.endm

.macro mlp_leave
    .if SAVES_VECTORS
        vpop {d8-d15}
    .endif
    pop {r4-r8, r10, r11, pc}
.endm

.macro mlp_next_tile again
    subs r11, #1
    bne \again
.endm

/* ---- Dense ---- */

.macro mlp_move_sums one, many, base
    .if WIDTH == 1
        \one r0, [\base], #4
    .elseif WIDTH == 2
        \many \base!, {r0, r2}
    .elseif WIDTH == 3
        \many \base!, {r0, r2, r4}
    .elseif WIDTH == 4
        \many \base!, {r0, r2, r4, r6}
    .elseif WIDTH == 5
        \many \base!, {r0, r2, r4, r6, r8}
    .else
        \many \base!, {r0, r2, r4, r6, r8, r10}
    .endif
.endm

.macro mlp_dot_product weights
    .if BITS == 16
        vldrh.u16 \weights, [r7], #16
    .elseif BITS == 8
        vldrb.s16 \weights, [r7], #8
    .elseif K & 1 /* each nibble, as the upper half of a signed byte */
        vbic.i16 q1, #15
    .else
        vldrb.s16 q1, [r7], #8
        vshl.i16 q0, q1, #12
        vshr.s16 q0, q0, #8
    .endif
    mlp_on_sum K, vmladava.s16, \weights, q2
.endm

.macro mlp_dense_sum
    .if K & 1
        mlp_dot_product q1
    .else
        mlp_dot_product q0
    .endif
.endm

.macro mlp_dense_row
    .if INPUT_BYTES == 1
        vldrb.u16 q2, [r3], #8
    .else
        vldrh.u16 q2, [r3], #16
    .endif
    .if INPUT_BITS && INPUT_BYTES == 1 /* saturating at the top of a half takes no register for the bounds */
        vqshl.u16 q2, q2, #16 - INPUT_BITS
        vshr.u16 q2, q2, #16 - INPUT_BITS
    .elseif INPUT_BITS && INPUT_BITS < 15
        vqshl.s16 q2, q2, #15 - INPUT_BITS
        vshr.s16 q2, q2, #15 - INPUT_BITS
    .endif
    mlp_each WIDTH, mlp_dense_sum
.endm

.macro mlp_dense_tile
    mlp_move_sums ldr, ldmia, r1
    mlp_plan_rounds (INPUTS/8), ROUND_ROWS
    .if ROUNDS > 1
        movw lr, #ROUNDS
    .endif
    mlp_round b, mlp_dense_row
    .if ROUNDS > 1
        le lr, 1b
    .endif
    .if INPUTS % 8
        subs r3, #(8 - INPUTS % 8) * INPUT_BYTES
        mlp_dense_row
    .endif
    mlp_move_sums str, stmia, r5
    .if WIDTH == TILE && OUTPUTS > TILE
        .if INPUTS * INPUT_BYTES > 4095 /* the most that subw takes */
            sub r3, r3, #(INPUTS * INPUT_BYTES) & ~4095
        .endif
        subw r3, r3, #(INPUTS * INPUT_BYTES) & 4095
    .endif
.endm

/* ---- Listed ---- */

.macro mlp_move_vector_at vector, op, base
    \op \vector, [\base], #16
.endm

.macro mlp_move_vector op, base
    mlp_on_sum K, mlp_move_vector_at, \op, \base
.endm

.macro mlp_accumulate sums, weights
    .if METHOD == MLP_ONES_PACKED
        vadd.i32 \sums, \sums, \weights
    .else
        vmla.s32 \sums, \weights, r0
    .endif
.endm

.macro mlp_four_weights weights
    .if BITS == 32
        vldrw.u32 \weights, [r2, #16 * K]
    .elseif BITS == 16
        vldrh.s32 \weights, [r2, #8 * K]
    .elseif BITS == 8
        vldrb.s32 \weights, [r2, #4 * K]
    .elseif K & 1
        vbic.i32 q1, #15
    .else
        vldrb.s32 q1, [r2, #2 * K]
        vshl.i32 q0, q1, #28
        vshr.s32 q0, q0, #24
    .endif
    mlp_on_sum K, mlp_accumulate, \weights
.endm

.macro mlp_listed_vector
    .if K & 1
        mlp_four_weights q1
    .else
        mlp_four_weights q0
    .endif
.endm

/* The offset that ends the list carries. */
.macro mlp_listed_tile
    mlp_each (WIDTH/4), mlp_move_vector, vldrw.u32, r1
    add lr, r3, #8
    ldrd r0, r2, [r3]
    adds r2, r7
    bcs 3f
1:  mlp_each (WIDTH/4), mlp_listed_vector
    ldrd r0, r2, [lr], #8
    adds r2, r7
    bcc 1b
3:  adds r7, #WIDTH * BITS / 8
    mlp_each (WIDTH/4), mlp_move_vector, vstrw.32, r5
.endm

/* ---- The tile ---- */

.macro mlp_tile
    .if METHOD == MLP_DENSE
        mlp_dense_tile
    .else
        mlp_listed_tile
    .endif
.endm
