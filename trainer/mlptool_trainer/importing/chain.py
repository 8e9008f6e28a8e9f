"""Following the samples through a graph, which must be one chain of dense layers."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.importing.constants import ARRANGING, Constants
from mlptool_trainer.importing.draft import Draft
from mlptool_trainer.importing.elementwise import ELEMENTWISE, clip_ends
from mlptool_trainer.importing.formulas import formula_at
from mlptool_trainer.importing.graph import LIMIT, Graph, Node, brief, unsupported
from mlptool_trainer.importing.linear_models import add_linear_model, class_labels, linear_weights
from mlptool_trainer.importing.quantized_tensors import Quantization, in_real_units
from mlptool_trainer.model.activations import Activation

PASSING = {"Dropout", "Cast", LIMIT, *ARRANGING}
ARITHMETIC = {"Add", "Sub", "Mul", "Div", "Neg"}
LINEAR_MODELS = {"LinearClassifier", "LinearRegressor"}
DECIDING = {"Softmax", "LogSoftmax", "ArgMax"}
LABELLING = {"ArgMax", "ArrayFeatureExtractor", "ZipMap", "Normalizer", "Log", *PASSING}  # after softmax or argmax
NO_END = 1e30  # a clip bound beyond this counts as unbounded
NOTHING = np.dtype([])  # an array of these has a shape, and takes no memory


def follow(graph: Graph) -> Draft:
    constants, nodes = Constants(graph.constants), []
    codes: dict[str, Quantization] = {}
    for node in graph.nodes:
        with _naming(node):
            if not constants.fold(node):
                nodes.append(in_real_units(node, constants, codes))
    return _Walk(replace(graph, nodes=nodes), constants).finish()


@contextmanager
def _naming(node: Node) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
        raise MlptoolError(f"{node.title} cannot be imported here: {brief(error)}") from error


class _Walk:
    """Every tensor is a constant, on the chain, or a decision. An open batch size is taken as 1."""

    def __init__(self, graph: Graph, constants: Constants) -> None:
        self.graph, self.constants = graph, constants
        self.last_use = {name: index for index, node in enumerate(graph.nodes) for name in node.inputs}
        self.last_use |= dict.fromkeys(graph.outputs, len(graph.nodes))
        shape, takes = graph.shape, self._first_width()
        if not shape or min(shape[1:] or shape) < 1:
            if takes is None:
                raise MlptoolError("the graph does not say how many features it takes")
            shape = (takes,) if len(shape) == 1 else (1, takes)
        shape = (max(shape[0], 1), *shape[1:])
        sample = shape if math.prod(shape) == takes else shape[1:]  # without the batch axis, if there is one
        self.draft = Draft(math.prod(sample))
        sides = [side for side in sample if side > 1]
        self.draft.image_shape = (sides[0], sides[1]) if len(sides) == 2 else None
        self.shapes = {graph.source: shape}  # of the tensors on the chain
        self.head = {graph.source}  # the tensors that hold the output of the chain so far
        self.decided: set[str] = set()

    def finish(self) -> Draft:
        index = 0
        while index < len(self.graph.nodes):
            with _naming(self.graph.nodes[index]):
                index += self._activation_at(index) or self._visit(self.graph.nodes[index])
        if not self.draft.layers:
            raise MlptoolError("the graph has no dense layer")
        if not self.graph.outputs or not set(self.graph.outputs) <= self.head | self.decided:
            raise MlptoolError("the graph has an output that does not come from the last layer")
        if sum(side > 1 for side in self.shapes.get(self.graph.outputs[0], ())[1:]) > 1:
            self.draft.likely_task = "regression"  # a picture or a window
        return self.draft

    def _first_width(self) -> int | None:
        for node in self.graph.nodes:
            with _naming(node):
                if node.kind in LINEAR_MODELS:
                    return len(linear_weights(node))
                if node.kind in ("Gemm", "MatMul") and node.inputs[1] in self.constants:
                    return int(self.constants[node.inputs[1]].shape[node.options.get("transB", 0)])
        return None

    def _activation_at(self, index: int) -> int:
        """Adds the activation that starts at this node, if any, and returns the number of nodes that it takes."""
        nodes = self.graph.nodes
        flowing = self.head.intersection(nodes[index].inputs)
        if self.decided or not flowing or nodes[index].kind in PASSING:
            return 0
        if not (formula := formula_at(nodes, index, self.head, self.constants, self.last_use)):
            return 0
        self.draft.affine(formula.input_gain)
        self.draft.activate(formula.activation)
        self.draft.affine(formula.gain, formula.offset)
        self._advance(nodes[index + formula.length - 1], self.shapes[flowing.pop()])
        return formula.length

    def _visit(self, node: Node) -> int:
        flowing = [name for name in node.inputs if name and name not in self.constants]
        if self.constants.fold(node) or node.outputs[0] in self.decided:  # the second is the Concat of a class pair
            pass
        elif node.kind == "Shape":
            shape = self.shapes[flowing[0]] if flowing else self.constants[node.inputs[0]].shape
            self.constants[node.outputs[0]] = np.array(shape[node.options.get("start") : node.options.get("end")], int)
        elif not flowing:
            raise unsupported(node.title)
        elif node.kind in LABELLING and set(flowing) <= self.decided | (self.head if node.kind == "ZipMap" else set()):
            self.draft.labels = class_labels(node, self.constants, self.draft.labels)
            self.decided.add(node.outputs[0])
        elif len(flowing) > 1 or flowing[0] not in self.head:
            raise unsupported(node.title, " on a branch or after a softmax")
        elif node.kind in PASSING:
            self._pass(node, self.shapes[flowing[0]])
        elif self.decided:
            raise unsupported(node.title, " beside a softmax")
        elif node.kind in DECIDING:
            self._decide(node, self.shapes[flowing[0]])
        elif pair := self._class_pair(node):
            self.draft.two_classes()
            self.draft.task = "classification"
            self.decided |= {node.outputs[0], pair}
        else:
            self._compute(node, self.shapes[flowing[0]])
        return 1

    def _advance(self, node: Node, shape: tuple[int, ...]) -> None:
        self.head, self.shapes[node.outputs[0]] = {node.outputs[0]}, shape

    def _decide(self, node: Node, shape: tuple[int, ...]) -> None:
        axis = range(len(shape))[node.options.get("axis", 0 if node.kind == "ArgMax" else -1)]
        if not 1 < shape[axis] == math.prod(shape[axis:]) == self.draft.width:
            raise unsupported(node.title, " along another axis than the classes")
        self.draft.decide(softmax=node.kind != "ArgMax")
        self.decided.add(node.outputs[0])

    def _class_pair(self, node: Node) -> str | None:
        """skl2onnx ends a two-class network with Concat(1 - p, p), or with Concat(score * -1, score)."""
        side, constant = {"Sub": (0, 1), "Mul": (1, -1)}.get(node.kind, (0, 0))
        if constant and self.draft.width == 1 and np.all(self.constants.get(node.inputs[side]) == constant):
            for other in self.graph.nodes:
                if other.kind == "Concat" and other.inputs == (node.outputs[0], node.inputs[1 - side]):
                    return other.outputs[0]
        return None

    def _pass(self, node: Node, shape: tuple[int, ...]) -> None:
        given = self.constants.of(node)[1:]
        if node.kind == "Cast" and node.options["to"].kind != "f":
            raise unsupported(node.title, " to whole numbers")
        if node.kind == LIMIT and not self.decided:
            self.draft.stored_within(node.options["low"], node.options["high"])
        if node.kind == "Transpose":
            moved = [axis for axis in node.options.get("perm", range(len(shape))[::-1]) if shape[axis] > 1]
            if moved != sorted(moved):
                raise unsupported(node.title, " of the samples")
        is_last = node.outputs[0] in self.graph.outputs and not self.decided
        if node.kind == "Reshape" and given[0].tolist() == [-1, 1] and is_last:
            self.draft.task = "regression"  # how skl2onnx ends a regressor, whatever its number of outputs
        if node.kind in ARRANGING:
            shape = ARRANGING[node.kind](node.options, np.empty(shape, NOTHING), *given).shape
        self.shapes[node.outputs[0]] = shape
        self.head.add(node.outputs[0])

    def _compute(self, node: Node, shape: tuple[int, ...]) -> None:
        draft, given = self.draft, self.constants.of(node)
        if node.kind in ("Gemm", "MatMul", *LINEAR_MODELS):
            if given[0] is not None or node.options.get("transA") or shape[-1] != draft.width:
                raise ValueError("it must take each sample as one row")
            add_linear_model(draft, node) if node.kind in LINEAR_MODELS else self._dense(node, *given[1:])
            shape = (*shape[:-1], draft.width)
        elif node.kind in ARITHMETIC:
            shape = self._arithmetic(node, shape, given)
        elif node.kind == "Scaler":
            draft.affine(offset=-np.array(node.options.get("offset", 0.0)))
            draft.affine(node.options.get("scale", 1.0))
            draft.standardised()
        elif node.kind == "BatchNormalization":
            self._normalise(node, shape, given[1:])
        elif node.kind == "Clip":
            self._clip(*clip_ends(node.options, *given[1:]))
        elif node.kind == "HardSigmoid":
            draft.affine(node.options.get("alpha", 0.2), node.options.get("beta", 0.5))
            self._clip(0, 1)
        elif node.kind in ("Min", "Max"):
            (end,) = (each for each in given if each is not None)
            self._clip(*((end, math.inf) if node.kind == "Max" else (-math.inf, end)))
        else:
            raise unsupported(node.title, " as it is used here" if node.kind in ELEMENTWISE else "")
        self._advance(node, shape)
        if node.kind == "LinearClassifier":
            self.decided |= set(node.outputs)

    def _dense(self, node: Node, weights: Array, bias: Array | None = None) -> None:
        factor, steps = np.float64(node.options.get("alpha", 1)), self.constants.steps.get(node.inputs[1])
        if node.options.get("transB"):
            weights, steps = weights.T, None if steps is None else steps.T
        per_output = steps[0] if steps is not None and (steps == steps[0]).all() else None
        self.draft.dense(weights, 0.0, per_output)
        self.draft.affine(factor, 0.0 if bias is None else np.ravel(bias) * np.float64(node.options.get("beta", 1)))

    def _arithmetic(self, node: Node, shape: tuple[int, ...], given: list[Array | None]) -> tuple[int, ...]:
        draft, kind, is_first = self.draft, node.kind, given[0] is None
        (constant,) = [np.zeros(())] if kind == "Neg" else (each for each in given if each is not None)
        value = self._per_value(constant, shape)
        if kind == "Div" and not is_first:
            raise unsupported(node.title, " by the samples")
        if kind in ("Mul", "Div"):
            draft.affine(value if kind == "Mul" else 1 / value)
        elif kind == "Sub" and is_first:
            draft.affine(offset=-value)
        else:
            draft.affine(1 if kind == "Add" else -1, value)
        # One factor for all features, such as 1/255, says nothing about their range. Nor does centring alone.
        if np.ptp(draft.scale) > 0 or (np.ptp(draft.offset) > 0 and (draft.scale != 1).any()):
            draft.standardised()
        return np.broadcast_shapes(shape, constant.shape)

    def _normalise(self, node: Node, shape: tuple[int, ...], given: list[Array]) -> None:
        axes = [range(len(shape))[axis] for axis in node.options.get("axes", [1])]
        along = [side if axis in axes else 1 for axis, side in enumerate(shape)]
        gain, shift, mean, variance = (
            self._per_value(each.reshape(along if each.size > 1 else ()), shape) for each in given
        )
        factor = 1 / np.sqrt(variance + node.options.get("epsilon", 1e-5))
        self.draft.affine(factor, -mean * factor)
        self.draft.standardised()
        self.draft.affine(gain, shift)

    def _clip(self, *ends: Array | float) -> None:
        low, high = (float(np.asarray(end).item()) for end in ends)
        if low > -NO_END and high < NO_END:
            self.draft.activate(Activation("clip", low, high))
        elif low > -NO_END or high < NO_END:  # one side only: a ReLU, moved and perhaps mirrored
            sign, edge = (1.0, low) if low > -NO_END else (-1.0, high)
            self.draft.affine(sign, -sign * edge)
            self.draft.activate(Activation("relu"))
            self.draft.affine(sign, edge)

    def _per_value(self, constant: Array, shape: tuple[int, ...]) -> Array:
        """The constant broadcast to one number for each of a sample's values."""
        both, width = np.broadcast_shapes(shape, constant.shape), self.draft.width
        differs_by_sample = math.prod(shape) > width and constant.ndim == len(both) and len(constant) > 1
        if math.prod(both) != math.prod(shape) or differs_by_sample:
            raise ValueError("its constant does not fit the samples")
        return np.asarray(np.broadcast_to(constant, both).flat[:width], np.float64)
