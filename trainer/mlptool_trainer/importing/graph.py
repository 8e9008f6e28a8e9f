"""A network as a list of operators. ONNX, TensorFlow Lite and Keras files all become one, in ONNX's words."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mlptool_trainer.arrays import Array
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.wording import printable

MAX_NODES = 2000  # in the file
LIMIT = "Limit"  # an operator of our own: its input is stored as integers, which reach from `low` to `high`


@dataclass(frozen=True)
class Node:
    kind: str
    inputs: tuple[str, ...]  # an input that is left out has an empty name
    outputs: tuple[str, ...]
    options: dict[str, Any]
    title: str  # what the file calls it, such as "the operator CONV_2D"


@dataclass
class Graph:
    source: str  # the name of its input
    shape: tuple[int, ...]  # of the input, with 0 for a size that is left open
    nodes: list[Node] = field(default_factory=list)
    constants: dict[str, Array] = field(default_factory=dict)
    outputs: tuple[str, ...] = ()

    def add(self, title: str, kind: str, *inputs: ArrayLike, **options: Any) -> str:
        """Appends an operator, and gives the name of its result. An input is such a name, or else a constant."""
        names = tuple(value if isinstance(value, str) else self.constant(value) for value in inputs)
        self.nodes.append(Node(kind, names, (f"result {len(self.nodes)}",), options, title))
        return self.nodes[-1].outputs[0]

    def constant(self, value: ArrayLike) -> str:
        name = f"constant {len(self.constants)}"
        self.constants[name] = np.asarray(value)
        return name


def check_node_count(count: int) -> None:
    if not 0 < count <= MAX_NODES:
        raise MlptoolError(f"has {count:,} operators, and mlptool takes 1 to {MAX_NODES:,}")


def operator_title(name: str) -> str:
    return f"the operator {printable(name)}"


def unsupported(title: str, where: str = "") -> MlptoolError:
    return MlptoolError(f"{title}{where} is not supported; mlptool takes one chain of dense layers")


def damaged(kind: str, error: Exception) -> MlptoolError:
    return MlptoolError(f"is not a whole {kind} ({brief(error)})")


def brief(error: Exception) -> str:
    """A library's message, which may quote the file, as a short line."""
    return " ".join("".join(c if c.isprintable() else " " for c in str(error)[:100]).split())
