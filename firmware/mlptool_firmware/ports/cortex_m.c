/* The vector table and the way from reset to main. */
#include "cortex_m.h"

#define AIRCR REGISTER(0xE000ED0Cu)
#define AIRCR_RESET 0x05FA0004u

extern uint32_t stack_top[], mlp_data_image[], mlp_data_start[], mlp_data_end[], mlp_bss_start[], mlp_bss_end[];

void reset(void) {
    const uint32_t *from = mlp_data_image;
    for (volatile uint32_t *to = mlp_data_start; to < mlp_data_end;) *to++ = *from++;
    for (volatile uint32_t *to = mlp_bss_start; to < mlp_bss_end;) *to++ = 0;
    main();
}

/* A fault resets the chip: the host reports a restart, while a hang would look like a pulled cable. */
static void fault(void) {
    AIRCR = AIRCR_RESET;
    for (;;) {
    }
}

/* No entry stays empty: the debug chip checks them before it accepts an image. */
__attribute__((section(".vectors"), used)) static const struct {
    uint32_t *stack;
    void (*reset)(void), (*faults[14])(void), (*interrupts[48])(void);
} vectors = {stack_top, reset, {[0 ... 13] = fault}, {[0 ... 47] = uart_interrupt}};
