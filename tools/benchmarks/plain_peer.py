"""The same network as a plain C loop, behind the model.h that `measure` calls."""

from mlptool_export.emit import c_text
from mlptool_export.emit.c_runtime import amalgamate
from mlptool_export.program.fixed_model import FixedModel

HEADER = """#include <stdint.h>
#define MODEL_INPUTS {inputs}
#define MODEL_OUTPUTS {outputs}
typedef {input_type} model_input_t;
int model_predict(const model_input_t *input, int16_t *scores);
"""
PLAIN = """#include "model.h"
#include "mlp_support.h"
#define LAYER(n, inputs, outputs, in, out, read, scaled, low, high, activate) \\
    for (int o = 0; o < outputs; o++) {{ \\
        int32_t sum = MLP_READ_32(bias##n + o); \\
        for (int i = 0; i < inputs; i++) sum += (int32_t)MLP_READ_{bits}(&weights##n[o * inputs + i]) * read(in[i]); \\
        sum = scaled; \\
        const int16_t level = sum < low ? low : sum > high ? high : sum; \\
        out[o] = activate; \\
    }}
static inline int clamp(int x) {{ return x < {low} ? {low} : x > {high} ? {high} : x; }}
static inline int16_t look_up(const int16_t *middle, int16_t level, int bits) {{
    const int16_t below = MLP_READ_16(middle + (level >> bits)), above = MLP_READ_16(middle + (level >> bits) + 1);
    return below + ((int32_t)(above - below) * (level & ((1 << bits) - 1)) >> bits);
}}
{arrays}
int model_predict(const model_input_t *x0, int16_t *x{count}) {{
{layers}
    int best = 0;
    for (int o = 1; o < MODEL_OUTPUTS; o++) if (x{count}[o] > x{count}[best]) best = o;
    return best;
}}
"""


def header(fixed: FixedModel, input_type: str) -> str:
    return HEADER.format(inputs=fixed.sample_length, outputs=fixed.output_count, input_type=input_type)


def plain_loop(fixed: FixedModel) -> dict[str, str]:
    """One dot product per neuron, with every size a constant. For Q15 and Q7."""
    arrays, layers, bits = [], [], fixed.format.bits
    for n, layer in enumerate(fixed.layers, 1):
        numbers = [(bits, "weights", layer.weights.T), (32, "bias", layer.bias), (16, "table", layer.table)]
        numbers.append((16, "gains", layer.gains))
        arrays += [
            f"static const int{width}_t {name}{n}[] MLP_FLASH = {{{c_text.integers(values)}}};"
            for width, name, values in numbers
            if values is not None
        ]
        activate = "level"
        if layer.table is not None:
            activate = f"look_up(table{n} + {len(layer.table) // 2}, level, {layer.fraction_bits})"
        if n < len(fixed.layers):
            layers.append(f"int16_t x{n}[{layer.outputs}];")
        read = "clamp" if n == 1 and fixed.encoding.clamps else ""
        if read and layer.outputs > 1:  # once, not once per neuron
            copy = "for (int i = 0; i < MODEL_INPUTS; i++) copy[i] = clamp(x0[i]);"
            layers.append(f"model_input_t copy[MODEL_INPUTS]; {copy} x0 = copy;")
            read = ""
        gained = "sum" if layer.gains is None else f"(sum >> {layer.gain_shift}) * MLP_READ_16(gains{n} + o)"
        rules = f"{read}, {gained} >> {layer.shift}, {layer.low}, {layer.high}, {activate}"
        layers.append(f"LAYER({n}, {layer.inputs}, {layer.outputs}, x{n - 1}, x{n}, {rules})")
    source = PLAIN.format(
        bits=bits,
        low=fixed.encoding.low,
        high=fixed.encoding.high,
        arrays="\n".join(arrays),
        layers="\n".join(layers),
        count=len(fixed.layers),
    )
    return {"model.h": header(fixed, f"{fixed.input_dtype.name}_t"), "model.c": amalgamate(source)}
