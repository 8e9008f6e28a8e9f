/* STM32F4 on a Nucleo-64: USART2 on PA2 and PA3, which lead to the ST-LINK, and the 32-bit TIM2.
 * 84 MHz from the internal oscillator needs no crystal, and suits every F4 at its reset voltage scale. */
#include "cortex_m.h"
#include "mlp_serial.h"
#include "ring.h"

#if BOARD_CLOCK_HZ != 84000000
#error "the PLL and the flash wait states are set for 84 MHz"
#endif
#define HSI_HZ 16000000u

#define FLASH_ACR REGISTER(0x40023C00u)
#define FLASH_2_WAIT_STATES 2u
#define FLASH_PREFETCH_AND_CACHES (7u << 8)

#define RCC_CR REGISTER(0x40023800u)
#define RCC_PLLCFGR REGISTER(0x40023804u)
#define RCC_CFGR REGISTER(0x40023808u)
#define RCC_AHB1ENR REGISTER(0x40023830u)
#define RCC_APB1ENR REGISTER(0x40023840u)
#define PLL_ON (1u << 24)
#define PLL_READY (1u << 25)
#define PLL_FIELDS 0x0F437FFFu
#define PLL_84_MHZ (16u | 336u << 6 | 1u << 16 | 7u << 24) /* HSI / 16 * 336 / 4, and / 7 for the 48 MHz output */
#define APB1_HALVED (4u << 10)                             /* at most 42 MHz; its timers get twice that */
#define SELECT_PLL 2u
#define SELECTED_MASK (3u << 2)
#define SELECTED_PLL (2u << 2)
#define GPIOA_CLOCK 1u
#define TIM2_CLOCK 1u
#define USART2_CLOCK (1u << 17)

#define GPIOA_MODER REGISTER(0x40020000u)
#define GPIOA_PUPDR REGISTER(0x4002000Cu)
#define GPIOA_AFRL REGISTER(0x40020020u)
#define PA2_PA3_ALTERNATE (2u << 4 | 2u << 6)
#define PA3_PULLED_UP (1u << 6)
#define PA2_PA3_USART2 (7u << 8 | 7u << 12)

#define USART_SR REGISTER(0x40004400u)
#define USART_DR REGISTER(0x40004404u)
#define USART_BRR REGISTER(0x40004408u)
#define USART_CR1 REGISTER(0x4000440Cu)
#define USART_OVERRUN (1u << 3)
#define USART_RECEIVED (1u << 5)
#define USART_HAS_ROOM (1u << 7)
#define USART_ON (1u << 13 | 1u << 5 | 1u << 3 | 1u << 2) /* UE, RXNEIE, TE, RE */
#define USART_IRQ 38
#define DIVISOR(bus_hz) (((bus_hz) + BOARD_BAUD / 2) / BOARD_BAUD)

#define TIM2_CR1 REGISTER(0x40000000u)
#define TIM2_EGR REGISTER(0x40000014u)
#define TIM2_CNT REGISTER(0x40000024u)
#define TIM2_PSC REGISTER(0x40000028u)
#define TIM2_ARR REGISTER(0x4000002Cu)

void uart_interrupt(void) {
    if (ring_is_full()) {
        NVIC_DISABLE(USART_IRQ);
    } else if (USART_SR & (USART_RECEIVED | USART_OVERRUN)) {
        ring_put((uint8_t)USART_DR); /* reading SR and then DR also clears an overrun */
    }
}

int mlp_port_read(void) {
    const int byte = ring_take();
    if (byte >= 0) NVIC_ENABLE(USART_IRQ);
    return byte;
}

void mlp_port_write(uint8_t byte) {
    while (!(USART_SR & USART_HAS_ROOM)) {
    }
    USART_DR = byte;
}

uint32_t mlp_port_microseconds(void) { return TIM2_CNT; }

/* If this fails the core stays at 16 MHz, and the link still works. */
static int start_pll(void) {
    RCC_PLLCFGR = (RCC_PLLCFGR & ~PLL_FIELDS) | PLL_84_MHZ;
    RCC_CR |= PLL_ON;
    if (!became(&RCC_CR, PLL_READY, PLL_READY)) return 0;
    FLASH_ACR = FLASH_2_WAIT_STATES | FLASH_PREFETCH_AND_CACHES;
    if (!became(&FLASH_ACR, 7, FLASH_2_WAIT_STATES)) return 0;
    RCC_CFGR = APB1_HALVED;
    RCC_CFGR |= SELECT_PLL;
    if (became(&RCC_CFGR, SELECTED_MASK, SELECTED_PLL)) return 1;
    RCC_CFGR = 0;
    return 0;
}

int main(void) {
    const int fast = start_pll();
    RCC_AHB1ENR |= GPIOA_CLOCK;
    RCC_APB1ENR |= TIM2_CLOCK | USART2_CLOCK;
    (void)RCC_APB1ENR; /* a peripheral ignores writes for two cycles after its clock starts */

    GPIOA_AFRL |= PA2_PA3_USART2;
    GPIOA_PUPDR |= PA3_PULLED_UP;
    GPIOA_MODER |= PA2_PA3_ALTERNATE; /* PA13 and PA14 stay with the debugger */
    USART_BRR = fast ? DIVISOR(BOARD_CLOCK_HZ / 2) : DIVISOR(HSI_HZ);
    USART_CR1 = USART_ON;
    NVIC_ENABLE(USART_IRQ);

    TIM2_PSC = fast ? BOARD_CLOCK_HZ / 1000000 - 1 : HSI_HZ / 1000000 - 1;
    TIM2_ARR = 0xFFFFFFFFu;
    TIM2_EGR = 1; /* the prescaler loads only at an update */
    TIM2_CR1 = 1;

    mlp_serial_start(BOARD_NAME, RING_CAPACITY);
    for (;;) mlp_serial_poll();
}
