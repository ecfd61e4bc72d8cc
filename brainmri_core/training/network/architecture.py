"""An encoder with a small feature pyramid that outlines a lesion and types what it outlined."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .encoder import Encoder, Unit


def _doubled(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0)


def _pool_over(features: Tensor, weights: Tensor) -> Tensor:
    weights = functional.avg_pool2d(weights, int(weights.shape[-1]) // int(features.shape[-1]))
    return (features * weights).sum((2, 3)) / (weights.sum((2, 3)) + 0.01)


class TumourNetwork(nn.Module):
    """(n, 2, 192, 192) -> lesion logits (n, 1, 96, 96), class logits, and an is-brain-MRI logit.

    The class head sees only what lies under the predicted outline, and how sure the outline
    is. The rest of the slice would give away the scanner, and with it the label.
    """

    def __init__(self, class_count: int) -> None:
        super().__init__()
        self.encoder = Encoder()
        self.lateral32, self.lateral16 = Unit(320, 96, 1), Unit(112, 96, 1)
        self.merge16, self.lateral8 = Unit(96, 64, 3), Unit(40, 64, 1)
        self.merge8, self.lateral4 = Unit(64, 32, 3), Unit(24, 32, 1)
        self.merge4 = Unit(32, 24, 3)
        self.lesion = nn.Conv2d(24, 4, 3, padding=1)
        self.hidden = nn.Linear(1280 + 64 + 2, 128)
        self.classes = nn.Linear(128, class_count)
        self.brain_mri = nn.Linear(1280, 1)
        assert self.lesion.bias is not None
        nn.init.constant_(self.lesion.bias, -4.0)  # most pixels are healthy

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        at4, at8, at16, at32, wide = self.encoder(images)
        up16 = torch.relu(self.merge16(torch.relu(_doubled(self.lateral32(at32)) + self.lateral16(at16))))
        up8 = torch.relu(self.merge8(torch.relu(_doubled(up16) + self.lateral8(at8))))
        up4 = torch.relu(self.merge4(torch.relu(_doubled(up8) + self.lateral4(at4))))
        lesion = functional.pixel_shuffle(self.lesion(up4), 2).float()
        outline = torch.sigmoid(lesion)
        peak = functional.avg_pool2d(lesion, 3).amax((2, 3)) / 4
        size = torch.log1p(outline.sum((2, 3))) / 4
        evidence = [_pool_over(wide, outline), _pool_over(up16, outline), peak, size]
        hidden = torch.relu(self.hidden(torch.cat(evidence, 1)))
        return lesion, self.classes(hidden).float(), self.brain_mri(wide.mean((2, 3))).float()
