"""The training loop, with checkpoints."""

import logging
import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from torch.utils.data import DataLoader

from ...labels import NO_TUMOUR
from .architecture import TumourNetwork
from .batches import Batch, BatchMaker
from .loss import lesion_logits, losses

WHOLE_BATCH_SIZE, CROPPED_BATCH_SIZE = 16, 24
_CHECKPOINT_STEPS = 100
_AVERAGE_EVERY_STEPS = 4
LONG_RUN_STEPS = 2000
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Rates:
    """The highest learning rates."""

    encoder: float
    class_head: float
    rest: float

    def of(self, parameter_name: str) -> float:
        module = parameter_name.partition(".")[0]
        by_module = dict.fromkeys(("hidden", "surroundings", "classes"), self.class_head) | {"encoder": self.encoder}
        return by_module.get(module, self.rest)


@dataclass(frozen=True)
class _Steps:
    """Each step's batch, by its number."""

    batches: BatchMaker
    total: int

    def __getitem__(self, step: int) -> Batch:
        # Slices are read whole, so the last steps and every third see them whole.
        cropped = self.total > LONG_RUN_STEPS and step % 3 > 0 and step < 0.9 * self.total and self.batches.can_crop
        size = CROPPED_BATCH_SIZE if cropped else WHOLE_BATCH_SIZE
        return self.batches.batch(size, np.random.default_rng(step), cropped)


def _as_it_is(batch: Batch) -> Batch:
    return batch


def _rate_share(step: int, steps: int) -> float:
    warm_up = min(1, step / min(100, steps / 10))
    return float(warm_up * math.sin(math.pi / 2 * min(1, 0.02 + (1 - step / steps) / 0.65)) ** 1.5)


def fit(
    network: TumourNetwork,
    batches: BatchMaker,
    steps: int,
    rates: Rates,
    checkpoint: Path | None,
    after_step: Callable[[int], None],
) -> TumourNetwork:
    """Train, resuming from `checkpoint` if it exists. Returns the running average of the weights."""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    network.encoder.freeze_early_stages()
    network.to(device, memory_format=torch.channels_last).train()
    trained = {name: parameter for name, parameter in network.named_parameters() if parameter.requires_grad}
    optimiser = torch.optim.AdamW([{"params": [own]} for own in trained.values()], weight_decay=0.05, fused=True)
    decay = min(0.99, 1 - 1 / max(1, steps / _AVERAGE_EVERY_STEPS / 12))
    average = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(decay), use_buffers=True)
    parts = {"network": network, "optimiser": optimiser, "average": average}
    done = 0
    if checkpoint is not None and checkpoint.exists():
        saved = torch.load(checkpoint, device, weights_only=True)
        done = saved["step"]
        for name, part in parts.items():
            part.load_state_dict(saved[name])
    long_run = steps > LONG_RUN_STEPS
    half = device.type == "cuda"  # on processors, even one with instructions for it, bfloat16 was the slower
    numbers = range(done + 1, steps + 1)
    stream = DataLoader(
        _Steps(batches, steps),
        None,
        sampler=numbers,
        num_workers=int(long_run),
        collate_fn=_as_it_is,
        # A forked worker shares the stored slices. Any other kind gets a copy of some gigabytes.
        multiprocessing_context="fork" if long_run and sys.platform == "linux" else None,
    )
    recent: list[dict[str, Tensor]] = []
    for step, batch in zip(numbers, stream, strict=True):
        for name, group in zip(trained, optimiser.param_groups, strict=True):
            group["lr"] = rates.of(name) * _rate_share(step, steps)
        optimiser.zero_grad()
        with torch.autocast(device.type, torch.bfloat16, enabled=half):
            outputs = network(torch.from_numpy(batch.images).to(device).contiguous(memory_format=torch.channels_last))
        named = losses(outputs, network.clicks, batch, batches.classes, np.random.default_rng([step, 1]))
        torch.stack(list(named.values())).sum().backward()
        torch.nn.utils.clip_grad_norm_(trained.values(), 4.0)
        optimiser.step()
        recent.append({name: value.detach() for name, value in named.items()})
        if NO_TUMOUR in batches.classes:
            suspicions = torch.sigmoid(lesion_logits(outputs.classes.detach(), batches.classes.index(NO_TUMOUR)))
            batches.note_false_alarms(batch.healthy_indices, suspicions.cpu().numpy())
        if step % _AVERAGE_EVERY_STEPS == 0 or step == steps:
            average.update_parameters(network)
        if step % _CHECKPOINT_STEPS == 0 or step == steps:
            _log.info("step %d: %s", step, {n: round(float(sum(r[n] for r in recent)) / len(recent), 3) for n in named})
            recent.clear()
            if checkpoint is not None:
                partial = checkpoint.with_suffix(".partial")
                torch.save({"step": step} | {name: part.state_dict() for name, part in parts.items()}, partial)
                partial.replace(checkpoint)
        after_step(step)
    assert isinstance(average.module, TumourNetwork)
    return average.module.cpu().eval()
