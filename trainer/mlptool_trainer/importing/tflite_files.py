"""TensorFlow Lite files, in floats or quantized. They are read through the published schema, without TensorFlow."""

import math
import struct
from typing import Any

import numpy as np
import tflite
from tflite.utils import BUILTIN_OPCODE2NAME

from mlptool_trainer.arrays import Array
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.importing.chain import follow
from mlptool_trainer.importing.draft import Draft
from mlptool_trainer.importing.graph import LIMIT, Graph, check_node_count, damaged, operator_title, unsupported
from mlptool_trainer.importing.quantized_tensors import Quantization
from mlptool_trainer.model.limits import check_sizes

# TensorFlow Lite's names for the operators that ONNX has too, with the same inputs.
SAME = {
    "ADD": "Add",
    "SUB": "Sub",
    "MUL": "Mul",
    "DIV": "Div",
    "NEG": "Neg",
    "POW": "Pow",
    "ABS": "Abs",
    "EXP": "Exp",
    "LOG": "Log",
    "MINIMUM": "Min",
    "MAXIMUM": "Max",
    "GREATER": "Greater",
    "GREATER_EQUAL": "GreaterOrEqual",
    "LESS": "Less",
    "LESS_EQUAL": "LessOrEqual",
    "SELECT": "Where",
    "SELECT_V2": "Where",
    "RELU": "Relu",
    "PRELU": "PRelu",
    "ELU": "Elu",
    "TANH": "Tanh",
    "LOGISTIC": "Sigmoid",
    "LOG_SOFTMAX": "LogSoftmax",
    "QUANTIZE": "Identity",  # every tensor is taken in its real units
    "DEQUANTIZE": "Identity",
}
CLIPS = {"RELU6": (0.0, 6.0), "RELU_N1_TO_1": (-1.0, 1.0), "RELU_0_TO_1": (0.0, 1.0)}
DENSE = ("FULLY_CONNECTED", "BATCH_MATMUL")
RESHAPING = ("RESHAPE", "SQUEEZE", "EXPAND_DIMS")
SHAPE_WORK = ("SHAPE", "STRIDED_SLICE", "PACK", "GATHER", "REDUCE_PROD", "CONCATENATION")  # when they give int32
OTHERS = ("LEAKY_RELU", "GELU", "SOFTMAX", "ARG_MAX", "CAST", "TRANSPOSE")
KNOWN = {*SAME, *CLIPS, *DENSE, *RESHAPING, *SHAPE_WORK, *OTHERS}
WITH_ACTIVATION = {
    "FULLY_CONNECTED": tflite.FullyConnectedOptions,
    "ADD": tflite.AddOptions,
    "SUB": tflite.SubOptions,
    "MUL": tflite.MulOptions,
    "DIV": tflite.DivOptions,
}
FUSED = {number: name for name, number in vars(tflite.ActivationFunctionType).items() if name.isupper()}
TYPES = {
    getattr(tflite.TensorType, name.upper()): np.dtype(name).newbyteorder("<")
    for name in ("float16", "float32", "float64", "int8", "uint8", "int16", "int32", "int64", "bool")
}
BUILTIN_CODE_SLOT = 10  # of the field builtin_code, in the vtable of an OperatorCode
MAX_RANK = 8
MAX_OPERANDS = 16
_DAMAGE = (struct.error, ValueError, TypeError, LookupError, AttributeError, ArithmeticError)


def read_tflite(content: bytes) -> Draft:
    try:
        graph = _Translation(content).graph
    except _DAMAGE as error:
        raise damaged("TensorFlow Lite file", error) from error
    return follow(graph)


def _builtin_code(code: Any) -> int:
    """The larger of the two fields, as in TensorFlow Lite's GetBuiltinCode: a writer may fill either one alone.

    The tflite package's own accessor ignores the newer field below 127, so that is read directly."""
    table = code._tab
    offset = table.Offset(BUILTIN_CODE_SLOT)
    newer = struct.unpack_from("<i", table.Bytes, table.Pos + offset)[0] if offset else 0
    return int(max(newer, code.DeprecatedBuiltinCode()))


class _Translation:
    def __init__(self, content: bytes) -> None:
        self.content, self.model = content, tflite.Model.GetRootAs(content)
        self.main = _item(self.model, "Subgraphs", 0)
        check_node_count(self.main.OperatorsLength())
        operators = [self.main.Operators(index) for index in range(self.main.OperatorsLength())]
        kinds = [self._kind(operator) for operator in operators]
        self._check_sizes(operators, kinds)
        if self.main.InputsLength() != 1:
            raise MlptoolError(f"the graph has {self.main.InputsLength()} inputs; mlptool needs all features in one")

        source = self.main.Inputs(0)
        self.graph = Graph("input", self._shape(source))
        self.names: dict[int, str] = {}  # of each tensor's values in the graph
        self.sizes: set[int] = set()  # tensors that hold shapes. Every tensor states its own, so these are not needed
        self._store(source, "the input", self.graph.source)
        for operator, kind in zip(operators, kinds, strict=True):
            self._add(operator, kind)
        self.graph.outputs = tuple(self.names[index] for index in _numbers(self.main, "Outputs", MAX_OPERANDS))

    def _kind(self, operator: Any) -> str:
        code = _item(self.model, "OperatorCodes", operator.OpcodeIndex())
        number = _builtin_code(code)
        kind = BUILTIN_OPCODE2NAME.get(number, f"number {number}")
        if kind == "CUSTOM":
            raise unsupported(operator_title((code.CustomCode() or b"CUSTOM")[:60].decode(errors="replace")))
        if kind not in KNOWN:
            raise unsupported(operator_title(kind))
        code.Version()  # a file ends with these tables, so a truncated one fails here
        return str(kind)

    def _check_sizes(self, operators: list[Any], kinds: list[str]) -> None:
        """Before any weights are turned into floats."""
        dense = (operator for operator, kind in zip(operators, kinds, strict=True) if kind == "FULLY_CONNECTED")
        if shapes := [self._shape(_item(operator, "Inputs", 1)) for operator in dense]:
            check_sizes((shapes[0][1], *(shape[0] for shape in shapes)))

    def _add(self, operator: Any, kind: str) -> None:
        title, result = operator_title(kind), _item(operator, "Outputs", 0)
        operands = _numbers(operator, "Inputs", MAX_OPERANDS)
        if kind == "SHAPE" or (self._tensor(result).Type() == tflite.TensorType.INT32 and self.sizes & set(operands)):
            self.sizes.add(result)
            return
        if kind in RESHAPING:
            operands = operands[:1]
        inputs = [self._name(index) for index in operands]
        name = self._compute(operator, kind, inputs)
        if kind in WITH_ACTIVATION and (options := _options(operator, WITH_ACTIVATION[kind])):
            if kind == "FULLY_CONNECTED" and options.WeightsFormat():
                raise unsupported(title, " with shuffled weights")
            if (fused := FUSED[options.FusedActivationFunction()]) != "NONE":
                name = self._compute(operator, fused, [name])
        self._store(result, title, name)

    def _compute(self, operator: Any, kind: str, inputs: list[str]) -> str:
        title, graph, result = operator_title(kind), self.graph, operator.Outputs(0)
        if kind in SAME:
            return graph.add(title, SAME[kind], *inputs)
        if kind in CLIPS:
            return graph.add(title, "Clip", inputs[0], *CLIPS[kind])
        if kind in RESHAPING:
            return self._reshaped(title, inputs[0], result)
        match kind:
            case "FULLY_CONNECTED":
                rows = graph.add(title, "Reshape", inputs[0], [-1, self._shape(operator.Inputs(1))[1]])
                return self._reshaped(title, graph.add(title, "Gemm", rows, *inputs[1:], transB=1), result)
            case "BATCH_MATMUL":
                options = _options(operator, tflite.BatchMatMulOptions)
                return graph.add(title, "Gemm", *inputs, transA=options.AdjX(), transB=int(options.AdjY()))
            case "LEAKY_RELU":
                return graph.add(title, "LeakyRelu", *inputs, alpha=_options(operator, tflite.LeakyReluOptions).Alpha())
            case "GELU":
                options = _options(operator, tflite.GeluOptions)
                return graph.add(
                    title, "Gelu", *inputs, approximate="tanh" if options and options.Approximate() else ""
                )
            case "SOFTMAX":
                sharpened = graph.add(title, "Mul", *inputs, _options(operator, tflite.SoftmaxOptions).Beta())
                return graph.add(title, "Softmax", sharpened)
            case "ARG_MAX":
                return graph.add(title, "ArgMax", inputs[0], axis=graph.constants[inputs[1]].item())
            case "TRANSPOSE":
                return graph.add(title, "Transpose", inputs[0], perm=graph.constants[inputs[1]][:MAX_RANK].tolist())
            case "CAST":
                return graph.add(title, "Cast", *inputs, to=self._type(result))
        raise unsupported(title)

    def _reshaped(self, title: str, name: str, tensor: int) -> str:
        """To the tensor's own shape. A size that the file left open is noted as 1, so the last is worked out."""
        return self.graph.add(title, "Reshape", name, [*self._shape(tensor)[:-1], -1])

    def _store(self, index: int, title: str, name: str) -> None:
        """Makes `name` the tensor's values, within the range of its integers if it has any."""
        if scaling := self._scaling(index):
            codes = np.iinfo(self._type(index))
            storage = Quantization(scaling[0].item(), scaling[1].item(), codes.min, codes.max)
            name = self.graph.add(title, LIMIT, name, **storage.limit())
        self.names[index] = name

    def _name(self, index: int) -> str:
        """An optional input that is left out has the number -1. A tensor that no operator gave is a constant."""
        if index != -1 and index not in self.names:
            name = self.graph.constant(self._values(index))
            if scaling := self._scaling(index):
                axis = self._tensor(index).Quantization().QuantizedDimension()
                name = self.graph.add("a quantized constant", "DequantizeLinear", name, *scaling, axis=axis)
            self.names[index] = name
        return self.names.get(index, "")

    def _values(self, index: int) -> Array:
        """A view of the file's bytes."""
        tensor, shape = self._tensor(index), self._shape(index)
        if tensor.Sparsity():
            raise MlptoolError("its weights are stored sparsely; convert it again without EXPERIMENTAL_SPARSITY")
        buffer = _item(self.model, "Buffers", tensor.Buffer())
        data = buffer.DataAsNumpy() if buffer.DataLength() else np.zeros(0, np.uint8)
        if buffer.Offset() > 1:  # some converters put the weights after the flatbuffer
            data = np.frombuffer(self.content, np.uint8, buffer.Size(), buffer.Offset())
        if len(data) != math.prod(shape) * self._type(index).itemsize:
            raise ValueError(f"tensor {index} has {len(data):,} bytes for the shape {shape}")
        return np.asarray(data.view(self._type(index)).reshape(shape))

    def _scaling(self, index: int) -> tuple[Array, Array] | None:
        """Its scales and zero points, if it is quantized."""
        parameters = self._tensor(index).Quantization()
        if not parameters or not parameters.ScaleLength() or self._type(index).kind not in "iu":
            return None
        zeros = parameters.ZeroPointAsNumpy() if parameters.ZeroPointLength() else np.zeros(1, int)
        return parameters.ScaleAsNumpy(), zeros

    def _tensor(self, index: int) -> Any:
        return _item(self.main, "Tensors", index)

    def _shape(self, index: int) -> tuple[int, ...]:
        shape = tuple(_numbers(self._tensor(index), "Shape", MAX_RANK))
        if min(shape, default=0) < 0:
            raise ValueError(f"tensor {index} has the shape {shape}")
        return shape

    def _type(self, index: int) -> np.dtype[Any]:
        number = self._tensor(index).Type()
        if number not in TYPES:
            names = (name for name, value in vars(tflite.TensorType).items() if value == number)
            raise MlptoolError(f"tensors of the type {next(names, number)} are not supported")
        return TYPES[number]


def _item(table: Any, vector: str, index: int) -> Any:
    """The schema's own readers do not check an index."""
    if not 0 <= index < getattr(table, f"{vector}Length")():
        raise IndexError(f"it has no number {index} among its {vector.lower()}")
    return getattr(table, vector)(index)


def _numbers(table: Any, vector: str, most: int) -> list[int]:
    count = getattr(table, f"{vector}Length")()
    if count > most:
        raise ValueError(f"a list of {vector.lower()} has {count:,} entries")
    return [getattr(table, vector)(index) for index in range(count)]


def _options(operator: Any, kind: Any) -> Any:
    """None if the operator has none."""
    table, options = operator.BuiltinOptions(), kind()
    if table is None:
        return None
    options.Init(table.Bytes, table.Pos)
    return options
