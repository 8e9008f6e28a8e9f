// Gives the network one reading at a time, and prints each word, gesture, state or anomaly once.
#include <${name}.h>

static ${name}_stream_t stream;
static ${name}_input_t reading[${NAME}_CHANNELS];

void setup() {
    Serial.begin(115200);
    ${name}_start(&stream);
}

void loop() {
    // Wait for your sensor here, at the rate of the training data, and fill `reading`.
    // ${name}_encode_reading does that from floats. A block of up to ${NAME}_STEP readings is faster.
    const int event = ${name}_listen(&stream, reading, 1);

    // To act on an event, compare it with the constants ${NAME}_LABEL_... of ${name}.h.
    if (event >= 0) Serial.println(${name}_label(event));
}
