/* What is timed: one inference, with the class stored after the scores. */
#include "model.h"

void timed_call(const model_input_t *input, int16_t *reply);

__attribute__((used, noinline)) void timed_call(const model_input_t *input, int16_t *reply) {
    reply[MODEL_OUTPUTS] = (int16_t)model_predict(input, reply);
}
