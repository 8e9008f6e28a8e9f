/* Names the model that the serial test program runs. */
#include "${name}.h"

#define MLP_SERIAL_INPUTS ${NAME}_INPUTS
#define MLP_SERIAL_OUTPUTS ${NAME}_OUTPUTS
#define MLP_SERIAL_HASH ${NAME}_HASH
typedef ${name}_input_t mlp_serial_input_t;

#define MLP_SERIAL_LEARNS ${learns}
#if MLP_SERIAL_LEARNS /* then a sample gives a look, and the scores come from that and the lessons */
#define MLP_SERIAL_PREDICT ${name}_look
#define MLP_SERIAL_PUSH ${name}_push_look
#define MLP_SERIAL_LOOK_LENGTH ${NAME}_LOOK_LENGTH
#define MLP_SERIAL_RESET ${name}_reset
#define MLP_SERIAL_ANSWER ${name}_answer
#define MLP_SERIAL_TEACH ${name}_teach
#define MLP_SERIAL_LISTEN ${name}_listen_learned
typedef ${name}_lessons_t mlp_serial_lessons_t;
#else
#define MLP_SERIAL_PREDICT ${name}_predict
#define MLP_SERIAL_PUSH ${name}_push
#define MLP_SERIAL_LISTEN(lessons, stream, readings, count) ${name}_listen(stream, readings, count)
#endif

#define MLP_SERIAL_BLOCK ${block} /* the most numbers in a block for listening; 0 leaves that out */
#if defined(${NAME}_RULE_HASH) && MLP_SERIAL_BLOCK
#define MLP_SERIAL_LISTENS 1
#define MLP_SERIAL_RULE_HASH ${NAME}_RULE_HASH
#else
#define MLP_SERIAL_LISTENS 0
#endif

/* If not 0, a sample comes in parts of so many numbers and goes through a stream, which takes less RAM. */
#define MLP_SERIAL_PART ${part}
#if MLP_SERIAL_PART || MLP_SERIAL_LISTENS
#define MLP_SERIAL_CHANNELS ${NAME}_CHANNELS
#define MLP_SERIAL_START ${name}_start
typedef ${name}_stream_t mlp_serial_stream_t;
#endif
