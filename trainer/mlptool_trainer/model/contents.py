"""What a float model is made of. `Model` adds what it can do, and the model file stores exactly this."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.features.front_end import FrontEnd
from mlptool_trainer.model.clusters import Clusters
from mlptool_trainer.model.events import EventRule
from mlptool_trainer.model.formats import FORMATS
from mlptool_trainer.model.layer import Layer as Layer
from mlptool_trainer.model.sample_format import SampleFormat
from mlptool_trainer.model.task import Anomaly, Classification, OpenClassification, Task
from mlptool_trainer.model.time_delay import TimeDelay

PER_INPUT = ("input_scale", "input_offset", "input_low", "input_high")
PER_OUTPUT = ("output_scale", "output_offset")


@dataclass(frozen=True, repr=False)
class ModelContents:
    layers: tuple[Layer, ...]  # none for the task anomaly
    task: Task
    input_scale: Array  # the first layer sees x * input_scale + input_offset
    input_offset: Array
    input_low: Array  # the range of each x: a raw reading, or with a front end one of its features
    input_high: Array
    output_scale: Array  # outputs are the last layer's values * output_scale + output_offset
    output_offset: Array
    whole_inputs: bool = False  # every raw feature is a whole number
    byte_inputs: bool = False  # they are pixels, or came as bytes, so no later sample can leave 0 to 255
    front_end: FrontEnd | None = None  # what turns raw readings into x; without one, they are x
    time_delay: TimeDelay | None = None  # layers between the front end and x, which is then their pooled results
    events: EventRule | None = None  # how a stream's answers become events; without it, a rule follows from the task
    clusters: Clusters | None = None  # they add the last output of an OpenClassification
    number_format: str = "q15"  # what it was trained for
    sample_format: SampleFormat = field(default_factory=SampleFormat)
    history: Mapping[str, tuple[float, ...]] = field(default_factory=dict)  # curve's title -> one value per epoch
    settings: Mapping[str, Any] = field(default_factory=dict)  # the options that training was given
    stop_reason: str = ""  # why training ended; empty for an imported model
    feature_choice: str = ""  # what its features were compared with, if they were chosen

    @property
    def sample_length(self) -> int:
        """The numbers in one raw sample."""
        return self.front_end.stage.inputs if self.front_end else len(self.input_low)

    @property
    def raw_range(self) -> tuple[Array, Array]:
        """For each number of a raw sample, its lowest and its highest value in training."""
        if self.front_end is None:
            return self.input_low, self.input_high
        return np.resize(self.front_end.low, self.sample_length), np.resize(self.front_end.high, self.sample_length)

    @property
    def hidden(self) -> tuple[int, ...]:
        return tuple(layer.outputs for layer in self.layers[:-1])

    @property
    def output_count(self) -> int:
        return len(self.task.labels) if isinstance(self.task, OpenClassification) else self.layers[-1].outputs

    @property
    def sizes(self) -> tuple[int, ...]:
        """The network's shape: its inputs, then each layer's neurons."""
        return (len(self.input_low), *(layer.outputs for layer in self.layers))

    @property
    def named_layers(self) -> dict[str, Layer]:
        """The time-delay layers and the others, under the ends of their arrays' names."""
        sliding = self.time_delay.layers if self.time_delay else ()
        return {f"time_{k}": each for k, each in enumerate(sliding)} | {
            str(k): each for k, each in enumerate(self.layers)
        }

    def arrays(self) -> dict[str, Array]:
        """All of its numbers, under the names that they have in the model file."""
        features = self.front_end.record()[1] if self.front_end else {}
        return self._network_arrays() | features | (self.clusters.arrays() if self.clusters else {})

    def _network_arrays(self) -> dict[str, Array]:
        arrays = {name: getattr(self, name) for name in (*PER_INPUT, *PER_OUTPUT)}
        for index, layer in self.named_layers.items():
            arrays |= {f"weights_{index}": layer.weights, f"bias_{index}": layer.bias}
            if layer.steps is not None:
                arrays[f"steps_{index}"] = layer.steps
        return {name: np.ascontiguousarray(array, "<f8") for name, array in arrays.items()}

    def is_same_as(self, other: "ModelContents") -> bool:
        """Whether both give the same answers to the same files."""
        ours, theirs = self.arrays(), other.arrays()
        return (
            ours.keys() == theirs.keys()
            and all(np.array_equal(ours[name], theirs[name]) for name in ours)
            and [layer.activation for layer in self.layers] == [layer.activation for layer in other.layers]
            and (self.clusters and self.clusters.to_json()) == (other.clusters and other.clusters.to_json())
            and (self.task.to_json(), self.sample_format) == (other.task.to_json(), other.sample_format)
            and self.events == other.events
        )

    def is_sound(self) -> bool:
        """Its parts fit together, and every number is finite."""
        shapes: dict[str, tuple[int, ...]] = dict.fromkeys(PER_INPUT, self.sizes[:1])
        shapes |= dict.fromkeys(PER_OUTPUT, self.sizes[1:][-1:] or (0,))
        scalars: list[float] = []
        for index, layer in self.named_layers.items():
            shapes[f"weights_{index}"] = (layer.inputs, layer.outputs)
            shapes[f"bias_{index}"] = shapes[f"steps_{index}"] = (layer.outputs,)
            scalars += [layer.activation.alpha, layer.activation.beta, layer.zero_share, *(layer.sum_range or ())]
        features = self.front_end.stage.outputs if self.front_end else self.sizes[0]
        return (
            all(
                array.shape == shapes[name] and np.isfinite(array).all()
                for name, array in self._network_arrays().items()
            )
            and bool(np.isfinite(scalars).all() and (self.input_low <= self.input_high).all())
            and self._fits_its_task(outputs=self.sizes[-1])
            and tuple(layer.inputs for layer in self.layers) == self.sizes[:-1]
            and (not self.time_delay or (self.front_end is not None and self.time_delay.fits(features)))
            and (self.time_delay.outputs if self.time_delay else features) == self.sizes[0]
            and (not self.events or self.events.is_sound(self.output_count))
            and all(
                layer.zeros is None or len(layer.zeros.order) == layer.inputs for layer in self.named_layers.values()
            )
            and self.number_format in FORMATS
        )

    def _fits_its_task(self, outputs: int) -> bool:
        """`outputs` are those of the last layer."""
        task, clusters = self.task, self.clusters
        if isinstance(task, Anomaly):
            return not self.layers and clusters is not None and clusters.suit(1, self.sizes[0])
        if isinstance(task, OpenClassification):
            has_clusters = clusters is not None and clusters.suit(len(task.labels) - 1, self.sizes[0])
            return bool(self.layers) and task.seen.shape == (outputs,) and has_clusters
        has_labels = not isinstance(task, Classification) or task.labels.shape == (outputs,)
        return bool(self.layers) and clusters is None and has_labels
