"""The training loop, with checkpoints."""

import math
import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from .architecture import TumourNetwork
from .batches import IGNORED, Batch, BatchMaker

BATCH_SIZE = 24
_CHECKPOINT_STEPS = 100
_AVERAGE_EVERY_STEPS = 4


def loss(network: Callable[[Tensor], tuple[Tensor, Tensor, Tensor]], batch: Batch, device: torch.device) -> Tensor:
    images, lesions, outlined, classes, brain_mri = (torch.from_numpy(part).to(device) for part in batch)
    # Without hardware for it, bfloat16 is many times slower than float32.
    half = device.type == "cuda" or torch.cpu._is_avx512_bf16_supported()
    with torch.autocast(device.type, torch.bfloat16, enabled=half):
        lesion_logits, class_logits, brain_logits = network(images.contiguous(memory_format=torch.channels_last))

    def mean_where(values: Tensor, chosen: Tensor) -> Tensor:
        return (values * chosen).sum() / chosen.sum().clamp(min=1)

    predicted, pixels = torch.sigmoid(lesion_logits), (1, 2, 3)
    dice = (2 * (predicted * lesions).sum(pixels) + 1) / ((predicted + lesions).sum(pixels) + 1)
    per_pixel = functional.binary_cross_entropy_with_logits(lesion_logits, lesions, reduction="none")
    typing = functional.cross_entropy(
        class_logits, classes, ignore_index=IGNORED, label_smoothing=0.02, reduction="none"
    )
    familiar = functional.binary_cross_entropy_with_logits(
        brain_logits[:, 0], brain_mri.float().clamp(min=0), reduction="none"
    )
    return (
        1.5 * mean_where(1 - dice, lesions.sum(pixels) > 0)
        + 6 * mean_where(per_pixel.mean(pixels), outlined)
        + 0.6 * mean_where(typing, classes != IGNORED)
        + 0.5 * mean_where(familiar, brain_mri != IGNORED)
    )


def fit(
    network: TumourNetwork,
    batches: BatchMaker,
    steps: int,
    learning_rate: float,
    head_gain: float,
    checkpoint: Path | None,
    after_step: Callable[[int], None],
) -> TumourNetwork:
    """Train, resuming from `checkpoint` if it exists. Returns the running average of the weights.

    The class head learns `head_gain` times as fast as the rest.
    """
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    network.encoder.freeze_early_stages()
    network.to(device, memory_format=torch.channels_last).train()
    trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
    head = {*network.hidden.parameters(), *network.classes.parameters()}
    by_gain: dict[float, list[Tensor]] = {}
    for parameter in trained:
        by_gain.setdefault(head_gain if parameter in head else 1.0, []).append(parameter)
    optimiser = torch.optim.AdamW([{"params": group} for group in by_gain.values()], weight_decay=0.05, fused=True)
    decay = min(0.99, 1 - 1 / max(1, steps / _AVERAGE_EVERY_STEPS / 12))
    average = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(decay), use_buffers=True)
    parts = {"network": network, "optimiser": optimiser, "average": average}
    done = 0
    if checkpoint is not None and checkpoint.exists():
        saved = torch.load(checkpoint, device, weights_only=True)
        done = saved["step"]
        for name, part in parts.items():
            part.load_state_dict(saved[name])
    long_run = steps > 2000
    # Compiling takes minutes and a C++ compiler, and pays back on a long run.
    forward = torch.compile(network, dynamic=False) if long_run and shutil.which("g++") else network
    for step in range(done + 1, steps + 1):
        warm_up = min(1, step / min(100, steps / 10))
        cool_down = math.sin(math.pi / 2 * min(1, 0.01 + (1 - step / steps) / 0.6))
        for gain, group in zip(by_gain, optimiser.param_groups, strict=True):
            group["lr"] = gain * learning_rate * warm_up * cool_down**1.5
        optimiser.zero_grad()
        random = np.random.default_rng(step)
        batch = batches.batch(BATCH_SIZE, random)
        # Slices are read whole, so the last steps and every fourth see them whole. Cropping needs outlines.
        whole = not long_run or step % 4 == 0 or step > 0.88 * steps or batch.outlined.mean() < 0.7
        loss(forward, batch if whole else batch.cropped(random), device).backward()
        torch.nn.utils.clip_grad_norm_(trained, 3.0)
        optimiser.step()
        if step % _AVERAGE_EVERY_STEPS == 0 or step == steps:
            average.update_parameters(network)
        if checkpoint is not None and (step % _CHECKPOINT_STEPS == 0 or step == steps):
            partial = checkpoint.with_suffix(".partial")
            torch.save({"step": step} | {name: part.state_dict() for name, part in parts.items()}, partial)
            partial.replace(checkpoint)
        after_step(step)
    assert isinstance(average.module, TumourNetwork)
    return average.module.cpu().eval()
