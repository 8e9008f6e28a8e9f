/* Lines are parsed as they arrive, straight into the model's input, so no buffer ever holds a line.
 * Nothing here divides: a Cortex-M0 would need a support library for that. */
#include "mlp_serial.h"

#include "mlp_serial_model.h"

#define PROTOCOL_VERSION 2
#define CRC_START 0xFFFFFFFFu
#define CHECKSUM_DIGITS 8
#define LARGEST_NUMBER 1000000 /* above any input and any count of inputs */
#define EVENTS_CHECKSUM_MASK 0x7FFF

#if MLP_SERIAL_LISTENS
#define IS_BLOCK line.is_block
#else
#define IS_BLOCK 0
#endif
#define HAS_STREAM (MLP_SERIAL_PART || MLP_SERIAL_LISTENS)
/* A part and a block begin with the number of their stream, and the place of their first input in it. */
#define LEADING_NUMBERS (MLP_SERIAL_PART || IS_BLOCK ? 2u : 0u)

#if MLP_SERIAL_PART
#define SAMPLE_COMMAND "part"
#define SAMPLE_INPUTS MLP_SERIAL_PART
#else
#define SAMPLE_COMMAND "run"
#define SAMPLE_INPUTS MLP_SERIAL_INPUTS
#endif
#define MOST_INPUTS (IS_BLOCK ? MLP_SERIAL_BLOCK : SAMPLE_INPUTS)

enum fault { NO_FAULT, BAD_CHECKSUM, BAD_COMMAND, BAD_NUMBER, BAD_COUNT, BAD_ORDER, BAD_LESSON };
enum phase { NOTHING, COMMAND, NUMBERS, COMPLETE };
enum piece { OPEN, AFTER_PLUS, ENDED }; /* a line may come in pieces, each of which ends in + and a line end */

static const char *board;
static uint16_t buffer_bytes;
static union { /* a whole sample takes the place of the stream */
    mlp_serial_input_t inputs[SAMPLE_INPUTS > MLP_SERIAL_BLOCK ? SAMPLE_INPUTS : MLP_SERIAL_BLOCK];
#if HAS_STREAM
    struct {
        mlp_serial_input_t inputs[MLP_SERIAL_PART ? MLP_SERIAL_PART : MLP_SERIAL_BLOCK];
        mlp_serial_stream_t stream;
    } fed;
#endif
} memory;
#if HAS_STREAM
static struct {
    uint32_t number, taken, elapsed;
    uint8_t of_blocks;
} feed;
#endif
static int16_t scores[MLP_SERIAL_OUTPUTS];
static uint32_t reply_crc;

#if MLP_SERIAL_LEARNS
static mlp_serial_lessons_t lessons;
static int16_t look[MLP_SERIAL_LOOK_LENGTH]; /* at the sample that was answered last */
static uint8_t has_look;
#define MODEL_RESULT look
#else
#define MODEL_RESULT scores
#endif

/* The line that is arriving. */
static struct {
    uint8_t phase, piece, fault, has_inputs;
    const char *command; /* what is left to match of its first word */
    uint32_t crc, count;
    char prefix; /* of the number that is arriving: '-', 'z' or 0 */
    uint8_t has_digits;
    int32_t number;
    uint8_t has_checksum, checksum_digits;
    uint32_t checksum;
#if HAS_STREAM
    uint32_t leading[2];
#endif
#if MLP_SERIAL_LISTENS
    uint8_t is_block;
#endif
#if MLP_SERIAL_LEARNS
    uint8_t is_lesson;
    int32_t lesson[2]; /* its number and its label */
#endif
} line;

static uint32_t crc_add(uint32_t crc, uint8_t byte) {
    crc ^= byte;
    for (uint8_t bit = 0; bit < 8; bit++) crc = crc & 1 ? crc >> 1 ^ 0xEDB88320u : crc >> 1;
    return crc;
}

static void refuse(enum fault fault) {
    if (line.fault == NO_FAULT) line.fault = (uint8_t)fault;
}

static void store(int32_t value) {
#if HAS_STREAM
    if (line.count < LEADING_NUMBERS) {
        line.leading[line.count++] = (uint32_t)value;
        return;
    }
#endif
    if (line.count == LEADING_NUMBERS + MOST_INPUTS) {
        refuse(BAD_COUNT);
    } else if ((memory.inputs[line.count++ - LEADING_NUMBERS] = (mlp_serial_input_t)value) != value) {
        refuse(BAD_NUMBER);
    }
}

static void end_word(void) {
    if (line.phase == COMMAND && *line.command) refuse(BAD_COMMAND);
    if (line.prefix && !line.has_digits) refuse(BAD_NUMBER);
#if MLP_SERIAL_LEARNS
    if (line.has_digits && line.is_lesson) line.lesson[line.count++ != 0] = line.prefix ? -line.number : line.number;
#endif
    if (line.has_digits && line.has_inputs) {
        if (line.prefix != 'z') store(line.prefix ? -line.number : line.number);
        while (line.prefix == 'z' && line.number-- && line.fault == NO_FAULT) store(0);
    }
    line.phase = NUMBERS;
    line.prefix = 0;
    line.has_digits = 0;
    line.number = 0;
}

static void begin_line(uint8_t first) {
    line.phase = COMMAND;
    line.fault = NO_FAULT;
    line.has_inputs = first == SAMPLE_COMMAND[0];
    line.command = line.has_inputs ? SAMPLE_COMMAND : "hello";
#if MLP_SERIAL_LISTENS
    if (!MLP_SERIAL_PART && line.has_inputs) feed.taken = 0;
    if ((line.is_block = first == 'l')) {
        line.command = "listen";
        line.has_inputs = 1;
    }
#endif
#if MLP_SERIAL_LEARNS
    if ((line.is_lesson = first == 't')) line.command = "teach";
#endif
    line.crc = CRC_START;
    line.count = 0;
    line.has_checksum = 0;
    line.checksum_digits = 0;
}

static void take_checksum_digit(uint8_t byte) {
    const uint8_t digit = (uint8_t)(byte - '0'), letter = (uint8_t)((byte | 0x20) - 'a');
    if ((digit > 9 && letter > 5) || line.checksum_digits >= CHECKSUM_DIGITS) {
        line.checksum_digits = CHECKSUM_DIGITS + 1;
    } else {
        line.checksum = line.checksum << 4 | (uint8_t)(digit > 9 ? letter + 10 : digit);
        line.checksum_digits++;
    }
}

static void take_text(uint8_t byte) {
    line.crc = crc_add(line.crc, byte);
    if (byte == ' ' || byte == ',') {
        end_word();
    } else if (line.phase == COMMAND) {
        if (!*line.command || (uint8_t)*line.command++ != byte) refuse(BAD_COMMAND);
    } else if (byte >= '0' && byte <= '9' && line.number <= LARGEST_NUMBER) {
        line.number = line.number * 10 + (byte - '0');
        line.has_digits = 1;
    } else if ((byte == '-' || byte == 'z') && !line.prefix && !line.has_digits) {
        line.prefix = (char)byte;
    } else {
        refuse(BAD_NUMBER);
    }
}

#if MLP_SERIAL_LISTENS
/* At least one, and enough for all inputs of the line. */
static int readings_in_block(void) {
    int count = 1;
    while (LEADING_NUMBERS + (uint32_t)count * MLP_SERIAL_CHANNELS < line.count) count++;
    return count;
}
#endif

static uint32_t expected_inputs(void) {
#if MLP_SERIAL_LISTENS
    if (line.is_block) return (uint32_t)readings_in_block() * MLP_SERIAL_CHANNELS;
#endif
#if MLP_SERIAL_PART
    const uint32_t left = MLP_SERIAL_INPUTS - line.leading[1];
    if (left < MLP_SERIAL_PART) return left;
#endif
    return MOST_INPUTS;
}

static void end_line(void) {
    end_word();
    if (line.has_inputs && line.count != LEADING_NUMBERS + expected_inputs()) refuse(BAD_COUNT);
#if MLP_SERIAL_LEARNS
    if (line.is_lesson && line.count != 2) refuse(BAD_COUNT);
#endif
    /* A damaged line explains any other fault. */
    if (line.has_checksum && (line.checksum_digits != CHECKSUM_DIGITS || line.checksum != ~line.crc)) {
        line.fault = BAD_CHECKSUM;
    }
    line.phase = COMPLETE;
}

static void take(uint8_t byte) {
    if (line.phase == NOTHING) begin_line(byte);
    if (line.has_checksum) {
        take_checksum_digit(byte);
    } else if (byte == '*') {
        line.has_checksum = 1;
    } else {
        take_text(byte);
    }
}

/* Takes what has arrived, up to the end of one line or piece. */
static void receive(void) {
    int next;
    while (line.phase != COMPLETE && line.piece != ENDED && (next = mlp_port_read()) >= 0) {
        const uint8_t byte = (uint8_t)next;
        if (byte != '\n' && byte != '\r') {
            if (line.piece == AFTER_PLUS) take('+');
            line.piece = byte == '+' ? AFTER_PLUS : OPEN;
            if (line.piece == OPEN) take(byte);
        } else if (line.piece == AFTER_PLUS) {
            line.piece = ENDED;
        } else if (line.phase != NOTHING) {
            end_line();
        }
    }
}

/* The next line is read while this reply goes out, which keeps both wires busy. */
static void put(char character) {
    mlp_port_write((uint8_t)character);
    reply_crc = crc_add(reply_crc, (uint8_t)character);
    receive();
}

static void put_text(const char *text) {
    while (*text) put(*text++);
}

static void put_hex(uint32_t value) {
    for (uint8_t left = 8; left; left--, value <<= 4) {
        const uint8_t digit = (uint8_t)(value >> 28);
        put((char)(digit < 10 ? '0' + digit : 'A' - 10 + digit));
    }
}

static void put_number(int32_t value) {
    static const uint32_t powers[] = {1000000000, 100000000, 10000000, 1000000, 100000, 10000, 1000, 100, 10};
    uint32_t rest = value < 0 ? 0u - (uint32_t)value : (uint32_t)value;
    const uint32_t whole = rest;
    put_text(value < 0 ? " -" : " ");
    for (uint8_t place = 0; place < sizeof powers / sizeof *powers; place++) {
        char digit = '0';
        for (; rest >= powers[place]; digit++) rest -= powers[place];
        if (whole >= powers[place]) put(digit);
    }
    put((char)('0' + rest));
}

static void begin_reply(const char *word, uint32_t tag) {
    reply_crc = CRC_START;
    put_text(word);
    put_hex(tag);
}

static void end_reply(void) {
    const uint32_t checksum = ~reply_crc;
    put('*');
    put_hex(checksum);
    put_text("\r\n");
}

static void greet(uint32_t tag) {
    begin_reply("mlptool ", tag);
    put_number(PROTOCOL_VERSION);
    put(' ');
    put_hex(MLP_SERIAL_HASH);
    put_number(MLP_SERIAL_INPUTS);
    put_number(MLP_SERIAL_OUTPUTS);
    put_number(buffer_bytes);
    put(' ');
    put_text(board);
    end_reply();
}

static void reply_error(uint32_t tag, uint8_t fault) {
    static const char *const causes[] = {"", " checksum", " command", " number", " count", " order",
#if MLP_SERIAL_LEARNS
                                         " lesson"
#endif
    };
    begin_reply("error ", tag);
    put_text(causes[fault]);
    end_reply();
}

/* Without a class, there are no scores yet. */
static void reply(uint32_t tag, uint32_t elapsed, int best) {
    begin_reply("ok ", tag);
    put_number((int32_t)(elapsed & INT32_MAX));
    put_number(best);
    for (int k = 0; best >= 0 && k < MLP_SERIAL_OUTPUTS; k++) put_number(scores[k]);
    end_reply();
}

#if MLP_SERIAL_LEARNS
static int with_lessons(int best) {
    has_look = best >= 0;
    return has_look ? MLP_SERIAL_ANSWER(&lessons, look, scores) : best;
}

/* Lessons are numbered from 1, so one that comes again counts only once. Number 0 forgets them all. */
static void learn(uint32_t tag) {
    static int32_t count;
    const int32_t number = line.lesson[0], label = line.lesson[1];
    const uint32_t start = mlp_port_microseconds();
    if (number == 0) {
        MLP_SERIAL_RESET(&lessons);
    } else if (number != count) {
        if (number != count + 1 || !has_look || label != (int16_t)label || MLP_SERIAL_TEACH(&lessons, look, (int)label) < 0) {
            reply_error(tag, BAD_LESSON);
            return;
        }
    }
    count = number;
    reply(tag, mlp_port_microseconds() - start, -1);
}
#else
#define with_lessons(best) (best)
#endif

#if HAS_STREAM
/* Whether the line belongs to the stream, and leaves no gap. One at the place 0 always starts afresh. */
static int is_in_order(uint32_t tag) {
    if (line.leading[1] == 0) {
        MLP_SERIAL_START(&memory.fed.stream);
        feed.number = line.leading[0];
        feed.of_blocks = IS_BLOCK;
        feed.taken = feed.elapsed = 0;
    }
    if (line.leading[0] == feed.number && feed.of_blocks == IS_BLOCK && line.leading[1] <= feed.taken) return 1;
    reply_error(tag, BAD_ORDER);
    return 0;
}
#endif

#if MLP_SERIAL_LISTENS
/* The reply sums up all events so far, so a block that comes again can be answered again, and counts only once. */
static void answer_block(uint32_t tag) {
    static uint16_t events, checksum;
    if (!is_in_order(tag)) return;
    if (feed.taken == 0) {
        events = 0;
        checksum = MLP_SERIAL_RULE_HASH;
    }
    if (line.leading[1] == feed.taken) {
        const int count = readings_in_block();
        const uint32_t start = mlp_port_microseconds();
        const int event = MLP_SERIAL_LISTEN(&lessons, &memory.fed.stream, memory.inputs, count);
        const uint32_t elapsed = mlp_port_microseconds() - start;
        if (elapsed > feed.elapsed) feed.elapsed = elapsed;
        feed.taken += line.count - LEADING_NUMBERS;
        if (event >= 0) {
            events++;
            checksum = (uint16_t)((31u * (31u * checksum + (uint16_t)feed.taken) + (unsigned)event) & EVENTS_CHECKSUM_MASK);
        }
    }
    begin_reply("ok ", tag);
    put_number((int32_t)(feed.elapsed & INT32_MAX));
    put_number(events);
    put_number(checksum);
    end_reply();
}
#endif

#if MLP_SERIAL_PART
/* A part that comes again is answered again, but counts only once. */
static void answer(uint32_t tag) {
    static int best;
    const uint32_t place = line.leading[1], count = line.count - LEADING_NUMBERS;
    if (!is_in_order(tag)) return;
    if (place == feed.taken) {
        const uint32_t start = mlp_port_microseconds();
        for (unsigned k = 0; k < count; k += MLP_SERIAL_CHANNELS)
            best = with_lessons(MLP_SERIAL_PUSH(&memory.fed.stream, memory.inputs + k, MODEL_RESULT));
        feed.elapsed += mlp_port_microseconds() - start;
        feed.taken += count;
    }
    reply(tag, feed.elapsed, place + count == MLP_SERIAL_INPUTS ? best : -1);
}
#else
static void answer(uint32_t tag) {
    const uint32_t start = mlp_port_microseconds();
    const int best = with_lessons(MLP_SERIAL_PREDICT(memory.inputs, MODEL_RESULT));
    reply(tag, mlp_port_microseconds() - start, best);
}
#endif

void mlp_serial_start(const char *board_name, uint16_t receive_buffer) {
    board = board_name;
    buffer_bytes = receive_buffer;
#if MLP_SERIAL_LEARNS
    MLP_SERIAL_RESET(&lessons);
#endif
    put_text("\r\n"); /* ends whatever noise the reset made */
    greet(0);
}

static void answer_line(void) {
    const uint32_t tag = ~line.crc;
    line.phase = NOTHING;
    if (line.fault != NO_FAULT) {
        reply_error(tag, line.fault);
#if MLP_SERIAL_LISTENS
    } else if (line.is_block) {
        answer_block(tag);
#endif
    } else if (line.has_inputs) {
        answer(tag);
#if MLP_SERIAL_LEARNS
    } else if (line.is_lesson) {
        learn(tag);
#endif
    } else {
        greet(tag);
    }
}

/* One reply at most: the next line can arrive during each reply, so a loop here might last for a whole test. */
int mlp_serial_poll(void) {
    receive();
    if (line.piece == ENDED) {
        line.piece = OPEN;
        put_text("more\r\n");
    } else if (line.phase == COMPLETE) {
        answer_line();
    } else {
        return 0;
    }
    return 1;
}
