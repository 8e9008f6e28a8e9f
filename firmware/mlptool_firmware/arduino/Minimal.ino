// Runs the network once a second and prints its answer.
#include <${name}.h>

static ${name}_input_t input[${NAME}_INPUTS];
static int16_t scores[${NAME}_OUTPUTS];

void setup() { Serial.begin(115200); }

void loop() {
    // Fill `input` with your pixels or readings here. ${name}.h has helpers for floats and labels.
    const int best = ${name}_predict(input, scores);

    Serial.print(F("output "));
    Serial.print(best);
    Serial.print(F(" scores "));
    Serial.println(scores[best]);
    delay(1000);
}
