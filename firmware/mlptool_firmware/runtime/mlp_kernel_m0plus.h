/* Cortex-M0+. A word holds LANES weights, each offset to be unsigned. Sum k collects input * (word >> k * BITS),
 * which needs no masking: the sum above it and the offset are taken out once per tile. Wrapping makes that exact.
 *
 * r0 input, r1 row, r2 weights, r3 inputs, r4 and r5 scratch. */
#define MLP_SUM_REGISTERS r6, r7, r8, r9, r10, r11, r12, lr
#define SUMS_SLOT 0
#define START_SLOT 4
#define INPUTS_SLOT 8
#define LAST_SUM_SLOT 12
#define TOTAL_SLOT 16
#define END_SLOT 20

.syntax unified
.thumb

/* register += value, through `scratch` if the value is large */
.macro mlp_add register, value, scratch
    .if \value < -255 || \value > 255
        ldr \scratch, =\value
        adds \register, \scratch
    .elseif \value < 0
        subs \register, #-(\value)
    .elseif \value > 0
        adds \register, #\value
    .endif
.endm

.macro mlp_load_input
    .if INPUT_BYTES == 1
        ldrb r0, [r3, #STEP]
    .else
        ldrh r0, [r3, #2 * STEP]
        .if SIGNED_INPUTS
            sxth r0, r0
        .endif
    .endif
.endm

/* Runs `op` for every input, in order. */
.macro mlp_over_inputs most, op
    mlp_plan_rounds INPUTS, \most
    mlp_add r3, (-SKIPPED*INPUT_BYTES)
    mlp_round b, \op
    .if ROUNDS > 1
        adds r3, #STEPS * INPUT_BYTES
        ldr r0, [sp, #END_SLOT]
        cmp r3, r0
        bne 1b
    .endif
.endm

.macro mlp_total_step
    mlp_load_input
    adds r4, r0
.endm

.macro mlp_enter
    push {r4-r7, lr}
    .if OUTPUTS > 2
        mov r4, r8
        mov r5, r9
        mov r6, r10
        mov r7, r11
        push {r4-r7}
    .endif
    .if FULL_TILES > 1
        movs r4, r0
        mlp_add r4, (4*TILE*FULL_TILES), r5
    .endif
    .if METHOD == MLP_DENSE
        movs r6, r3
        mlp_add r6, (INPUTS*INPUT_BYTES), r5
    .endif
    push {r0, r1, r3-r6}
    .if METHOD == MLP_DENSE
        movs r4, #0
        mlp_over_inputs 8, mlp_total_step
        str r4, [sp, #TOTAL_SLOT]
    .endif
    b 8f
    .ltorg
8:
.endm

.macro mlp_leave
    add sp, #24
    .if OUTPUTS > 2
        pop {r4-r7}
        mov r8, r4
        mov r9, r5
        mov r10, r6
        mov r11, r7
    .endif
    pop {r4-r7, pc}
.endm

/* Adds the next word of weights to its sums. */
.macro mlp_word word, scratch
    .set LANE, 1
    .rept LANES - 1
        .if FIRST + LANE < WIDTH
            lsrs \scratch, \word, #LANE * BITS
            .if METHOD < MLP_ONES
                muls \scratch, r0
            .endif
            mlp_on (FIRST+LANE), add, \scratch
        .endif
        .set LANE, LANE + 1
    .endr
    .if METHOD < MLP_ONES
        muls \word, r0
    .endif
    mlp_on FIRST, add, \word
    .set FIRST, FIRST + LANES
.endm

.macro mlp_dense_row
    mlp_load_input
    .set FIRST, 0
    .rept WORDS / 2
        ldmia r2!, {r4, r5}
        mlp_word r4, r1
        mlp_word r5, r1
    .endr
    .if WORDS % 2
        ldmia r2!, {r4}
        mlp_word r4, r1
    .endif
.endm

.macro mlp_listed_row
    .set FIRST, 0
    .if METHOD == MLP_ONES_PACKED /* needs neither the input nor a scratch register */
        .rept (WORDS - 1) / 3
            ldmia r1!, {r0, r4, r5}
            mlp_word r0
            mlp_word r4
            mlp_word r5
        .endr
    .endif
    .rept WORDS - FIRST
        .if WORDS - FIRST / LANES == 2
            ldmia r1, {r1, r4}
            mlp_word r1, r5
            mlp_word r4, r5
        .elseif FIRST < WIDTH
            ldmia r1!, {r4}
            mlp_word r4, r5
        .endif
    .endr
.endm

.macro mlp_next_entry
    ldmia r3!, {r0, r1}
    adds r1, r2 /* the end of the list carries */
.endm

.macro mlp_move_from source, destination
    mov \destination, \source
.endm

.macro mlp_add_from source, destination
    add \destination, \source
.endm

.macro mlp_clear
    mlp_on K, mov, r0
.endm

/* r0: the offset times the inputs' total; r1: start; r3: sums */
.macro mlp_store
    .if BITS == 4
        mlp_on K, mlp_move_from, r4
    .else
        ldmia r1!, {r4}
        mlp_on K, mlp_add_from, r4
    .endif
    .if (K + 1) % LANES && K + 1 < WIDTH
        mlp_on (K+1), mlp_move_from, r5
        lsls r5, #BITS
        subs r4, r5
    .endif
    .if LANES > 1
        subs r4, r0
    .endif
    .if BITS == 4
        lsls r4, #4
        ldmia r1!, {r5}
        adds r4, r5
    .endif
    stmia r3!, {r4}
.endm

.macro mlp_tile
    .set WORDS, (WIDTH + LANES - 1) / LANES
    movs r0, #0
    mlp_each WIDTH, mlp_clear
    ldr r3, [sp, #INPUTS_SLOT]
    .if METHOD == MLP_DENSE
        .if (WIDTH == TILE && INPUTS >= 32) || OUTPUTS <= 4
            mlp_over_inputs 4, mlp_dense_row
        .else
            mlp_over_inputs 2, mlp_dense_row
        .endif
        ldr r0, [sp, #TOTAL_SLOT]
    .else
        mlp_next_entry
        bcs 3f
1:
        .if WIDTH == TILE
            .rept 2
                mlp_listed_row
                mlp_next_entry
                bcs 3f
            .endr
        .endif
        mlp_listed_row
        mlp_next_entry
        bcc 1b
3:      adds r2, #4 * WORDS
    .endif
    lsls r0, #BITS - 1
    ldr r3, [sp, #SUMS_SLOT]
    ldr r1, [sp, #START_SLOT]
    mlp_each WIDTH, mlp_store
    .if WIDTH == TILE && OUTPUTS > TILE
        str r3, [sp, #SUMS_SLOT]
        str r1, [sp, #START_SLOT]
    .endif
.endm

.macro mlp_next_tile again
    ldr r0, [sp, #LAST_SUM_SLOT]
    cmp r3, r0
    beq 8f
    b \again
8:
.endm
