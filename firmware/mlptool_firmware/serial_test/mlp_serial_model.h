/* Names the model that the serial test program runs. */
#include "${name}.h"

#define MLP_SERIAL_INPUTS ${NAME}_INPUTS
#define MLP_SERIAL_OUTPUTS ${NAME}_OUTPUTS
#define MLP_SERIAL_HASH ${NAME}_HASH
#define MLP_SERIAL_PREDICT ${name}_predict
typedef ${name}_input_t mlp_serial_input_t;
