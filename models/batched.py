"""Runs networks in torch on a GPU. Calls that wait at the same moment, from any video, share a batch."""

import threading
from concurrent.futures import Future
from dataclasses import dataclass, field

import torch

from resight.errors import ModelError
from resight.models.arrays import Map
from resight.models.recipe import NetworkDescription, Recipe


@dataclass(eq=False)
class _Call:
    inputs: tuple[Map, ...]
    outputs: Future[tuple[Map, ...]] = field(default_factory=Future)

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        return [tuple(each.shape) for each in self.inputs]


class BatchedNetwork:
    """This `Runner` leaves its outputs on the device. A lone call runs at once, without waiting for more."""

    def __init__(self, module: torch.nn.Module, batch: int, device: torch.device) -> None:
        self._module, self._batch, self._device = module.to(device), batch, device
        self._waiting: list[_Call] = []
        self._running = threading.Lock()

    def __call__(self, *inputs: Map) -> tuple[Map, ...]:
        self._waiting.append(own := _Call(inputs))
        with self._running:
            if not own.outputs.done():
                others = [
                    call for call in self._waiting.copy() if call is not own and call.shapes == own.shapes
                ]
                self._run([own, *others[: self._batch - 1]])
        return own.outputs.result()

    def _run(self, calls: list[_Call]) -> None:
        for call in calls:
            self._waiting.remove(call)
        try:
            batches = self._forward([call.inputs for call in calls])
        except BaseException as error:
            for call in calls:
                call.outputs.set_exception(error)
        else:
            for number, call in enumerate(calls):
                # A copy each, or one map that a tracker keeps would hold its whole batch in memory.
                call.outputs.set_result(
                    tuple(batch[number : number + 1].to(torch.float32, copy=True) for batch in batches)
                )

    def _forward(self, rows: list[tuple[Map, ...]]) -> tuple[Map, ...]:
        columns = zip(*rows, strict=True)
        inputs = [
            torch.cat([torch.as_tensor(each) for each in column]).to(self._device) for column in columns
        ]
        # Autocast takes float16 on a GPU and bfloat16 on a CPU.
        with torch.no_grad(), torch.autocast(self._device.type):
            return tuple(self._module(*inputs))


def gpu() -> torch.device:
    if not torch.cuda.is_available():
        cause = "it finds no GPU or driver" if torch.version.cuda else "this build has no CUDA"
        raise ModelError(f"inference.device is cuda, but PyTorch {torch.__version__} cannot use one: {cause}")
    return torch.device("cuda")


def load(
    recipe: Recipe, batch: int, device: torch.device
) -> tuple[dict[str, BatchedNetwork], NetworkDescription]:
    from resight.models.compiler.conversion import blueprint_of  # slow, so not before a GPU is found

    try:
        blueprint = blueprint_of(recipe)
    except (OSError, ValueError) as error:
        raise ModelError(f"Could not prepare the {recipe.kind} {recipe.source}: {error}") from error
    parts = {name: BatchedNetwork(part.module, batch, device) for name, part in blueprint.parts.items()}
    return parts, blueprint.description
