"""One step of the integer model, whose `run` C and MicroPython follow bit for bit; and stages as JSON and arrays."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import fields
from importlib import import_module
from pkgutil import iter_modules
from typing import Any, ClassVar

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.features import stages

INT16_RANGE = (-32768, 32767)

_KINDS: dict[str, type["Stage"]] = {}


class Stage(ABC):
    """A subclass is a frozen dataclass, whose fields are all that is saved, hashed and exported.

    Apart from dense layers and the stages of composition.py, a stage gives int16, and its fields are whole numbers and
    one-dimensional int16 arrays. The export passes them as they are to runtime/mlp_KIND.h and to
    micropython/mlp_KIND.py. Those of a front end live in stages/, in a module that has the name of their `kind`."""

    kind: ClassVar[str]
    __dataclass_fields__: ClassVar[dict[str, Any]]

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            _KINDS[cls.kind] = cls

    @property
    @abstractmethod
    def inputs(self) -> int:
        """How many numbers it takes."""

    @property
    @abstractmethod
    def outputs(self) -> int: ...

    @property
    def amended(self) -> int:
        """So many of its first outputs hold an earlier stage's results. Its `run` gets them after the inputs."""
        return 0

    @property
    def takes_bytes(self) -> bool:
        """Whether its inputs are uint8, or else int16."""
        return False

    @property
    def safe_range(self) -> tuple[int, int]:
        """For inputs in this range, nothing in the stage overflows."""
        return INT16_RANGE

    @property
    @abstractmethod
    def output_range(self) -> tuple[int, int]: ...

    @abstractmethod
    def run(self, values: Array) -> Array:
        """From a row of inputs per sample to a row of outputs per sample."""

    def run_in_order(self, frames: Array, state: Array | None = None) -> Array:
        """From (sample, frame, input) to (sample, frame, output), with the oldest frame first."""
        return self.run(frames.reshape(-1, frames.shape[2])).reshape(*frames.shape[:2], self.outputs)

    def saturates(self, values: Array) -> Array:
        """For each row of inputs, whether an output is cut off where the float model would go on."""
        return np.zeros(len(values), bool)

    def constants(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    # What it costs

    @property
    def state_words(self) -> int:
        """The int32 values that it keeps from one run to the next."""
        return 0

    @property
    def scratch_words(self) -> int:
        """The int32 values of working space that it needs while it runs."""
        return 0

    @property
    def micropython_scratch_words(self) -> int:
        """The same in MicroPython, where a word holds only 31 bits, and so not two int16."""
        return self.scratch_words

    @property
    def parameter_bytes(self) -> int:
        return sum(value.nbytes for value in self.constants().values() if isinstance(value, np.ndarray))

    @property
    @abstractmethod
    def operations(self) -> int:
        """Roughly the multiplications and additions of one run, for estimates of time."""

    @property
    def fft_operations(self) -> int:
        """Those of them that belong to an FFT."""
        return 0

    @property
    def bytes_read(self) -> float:
        """Roughly the bytes of its arrays that one run reads, where the waits for flash matter."""
        return 0

    @property
    def branching(self) -> int:
        """The most comparisons in one run whose outcome changes its time, for the bound on the worst case."""
        return 0


class StatefulStage(Stage):
    """It remembers earlier runs. Its state is zero at the start of a sample, and at the start of a stream."""

    @property
    @abstractmethod
    def state_words(self) -> int: ...

    @abstractmethod
    def step(self, values: Array, state: Array) -> Array:
        """As `run`. It also updates `state`, a row of int32 per sample, whose values must stay within 31 bits."""

    def run(self, values: Array) -> Array:
        return self.run_in_order(values[:, None])[:, 0]

    def run_in_order(self, frames: Array, state: Array | None = None) -> Array:
        state = np.zeros((len(frames), self.state_words), np.int32) if state is None else state
        return np.stack([self.step(values, state) for values in frames.swapaxes(0, 1)], axis=1)


def to_record(value: Any, name: str, arrays: dict[str, Array]) -> Any:
    """A stage or one of its fields, as JSON. Arrays go into `arrays`, under names that start with `name`."""
    if isinstance(value, Stage):
        records = {key: to_record(field, f"{name}.{key}", arrays) for key, field in value.constants().items()}
        return {"kind": value.kind, "fields": records}
    if isinstance(value, tuple):
        return [to_record(item, f"{name}.{number}", arrays) for number, item in enumerate(value)]
    if isinstance(value, np.ndarray):
        arrays[name] = value
        return {"array": name}
    return np.asarray(value).item()


def from_record(record: Any, arrays: Mapping[str, Array]) -> Any:
    if isinstance(record, list):
        return tuple(from_record(item, arrays) for item in record)
    if not isinstance(record, dict):
        return record
    if "array" in record:
        return arrays[record["array"]]
    if record["kind"] not in _KINDS:
        for module in iter_modules(stages.__path__):
            import_module(f"{stages.__name__}.{module.name}")
    return _KINDS[record["kind"]](**{key: from_record(field, arrays) for key, field in record["fields"].items()})
