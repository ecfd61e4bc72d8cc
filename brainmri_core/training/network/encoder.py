"""EfficientNet-B0 (Tan and Le, 2019), with batch norms that can be folded away."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

PRETRAINED = "timm/efficientnet_b0.ra_in1k"
# Each stage: blocks, expansion, kernel size, stride, output channels.
_STAGES = [
    (1, 1, 3, 1, 16),
    (2, 6, 3, 2, 24),
    (2, 6, 5, 2, 40),
    (3, 6, 3, 2, 80),
    (3, 6, 5, 1, 112),
    (4, 6, 5, 2, 192),
    (1, 6, 3, 1, 320),
]


class Unit(nn.Module):
    """A convolution and its batch norm, which `fuse` folds into one."""

    def __init__(self, inputs: int, outputs: int, size: int, stride: int = 1, groups: int = 1) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=False)
        self.norm: nn.Module = nn.BatchNorm2d(outputs)

    def forward(self, features: Tensor) -> Tensor:
        normalised: Tensor = self.norm(self.conv(features))
        return normalised


def fuse(network: nn.Module) -> None:
    for unit in list(network.modules()):
        if isinstance(unit, Unit) and isinstance(unit.norm, nn.BatchNorm2d):
            unit.conv = fuse_conv_bn_eval(unit.conv.eval(), unit.norm.eval())
            unit.norm = nn.Identity()


class Block(nn.Module):
    """Expand, filter each channel, weigh the channels, project."""

    def __init__(self, inputs: int, outputs: int, expansion: int, size: int, stride: int) -> None:
        super().__init__()
        wide = inputs * expansion
        self.expand = Unit(inputs, wide, 1) if expansion > 1 else None
        self.filter = Unit(wide, wide, size, stride, groups=wide)
        self.squeeze, self.excite = nn.Conv2d(wide, inputs // 4, 1), nn.Conv2d(inputs // 4, wide, 1)
        self.project = Unit(wide, outputs, 1)
        self._residual = inputs == outputs

    def forward(self, features: Tensor) -> Tensor:
        wide = features if self.expand is None else functional.silu(self.expand(features))
        wide = functional.silu(self.filter(wide))
        gate = self.excite(functional.silu(self.squeeze(functional.adaptive_avg_pool2d(wide, 1))))
        projected: Tensor = self.project(wide * torch.sigmoid(gate))
        return projected + features if self._residual else projected


class Encoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = Unit(2, 32, 3, 2)
        self.stages = nn.ModuleList()
        inputs = 32
        for count, expansion, size, stride, outputs in _STAGES:
            blocks = [Block(inputs, outputs, expansion, size, stride)]
            blocks += [Block(outputs, outputs, expansion, size, 1) for _ in range(count - 1)]
            self.stages.append(nn.Sequential(*blocks))
            inputs = outputs
        self.head = Unit(inputs, 1280, 1)

    def forward(self, images: Tensor) -> list[Tensor]:
        """Features at strides 4, 8, 16 and 32, and the wide ones at 32 that ImageNet was typed from."""
        features = [functional.silu(self.stem(images))]
        for stage in self.stages:
            features.append(stage(features[-1]))
        return [features[index] for index in (2, 3, 5, 7)] + [functional.silu(self.head(features[-1]))]

    def load_imagenet(self) -> None:
        """Start from ImageNet weights, which are downloaded once."""
        from huggingface_hub import hf_hub_download
        from safetensors.torch import load_file

        weights = load_file(hf_hub_download(PRETRAINED, "model.safetensors"))
        red, green, blue = weights["conv_stem.weight"].unbind(1)
        weights["conv_stem.weight"] = torch.stack([red + blue, green], 1)
        names = {"stem.conv": "conv_stem", "stem.norm": "bn1", "head.conv": "conv_head", "head.norm": "bn2"}
        for name, block in self.stages.named_modules():
            if isinstance(block, Block):
                units = {"expand": "conv_pw", "filter": "conv_dw", "project": "conv_pwl"}
                if block.expand is None:
                    units = {"filter": "conv_dw", "project": "conv_pw"}
                parts = {"squeeze": "se.conv_reduce", "excite": "se.conv_expand"}
                for number, (unit, conv) in enumerate(units.items(), 1):
                    parts |= {f"{unit}.conv": conv, f"{unit}.norm": f"bn{number}"}
                names |= {f"stages.{name}.{ours}": f"blocks.{name}.{theirs}" for ours, theirs in parts.items()}
        keys = (key.rpartition(".") for key in self.state_dict())
        self.load_state_dict({f"{module}.{field}": weights[f"{names[module]}.{field}"] for module, _, field in keys})

    def freeze_early_stages(self) -> None:
        """Their edge filters need no change, and training them costs a third of a step."""
        for module in (
            self.stem,
            *self.stages[:2],
            self.get_submodule("stages.2.0.expand"),
            self.get_submodule("stages.2.0.filter"),
        ):
            fuse(module)
            module.requires_grad_(False)
