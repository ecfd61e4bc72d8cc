"""A ResNet-18 with a small feature pyramid that outlines a lesion and types what it outlined."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

PRETRAINED_ENCODER = "timm/resnet18.a1_in1k"


class Unit(nn.Module):
    """A convolution and its batch norm, which `fuse` folds into one."""

    def __init__(self, inputs: int, outputs: int, size: int, stride: int = 1) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
        self.norm: nn.Module = nn.BatchNorm2d(outputs)

    def forward(self, features: Tensor) -> Tensor:
        normalised: Tensor = self.norm(self.conv(features))
        return normalised

    def fuse(self) -> None:
        if isinstance(self.norm, nn.BatchNorm2d):
            self.conv = fuse_conv_bn_eval(self.conv.eval(), self.norm.eval())
            self.norm = nn.Identity()


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = 1 if inputs == outputs else 2
        self.first = Unit(inputs, outputs, 3, stride)
        self.second = Unit(outputs, outputs, 3)
        self.shortcut = nn.Identity() if stride == 1 else Unit(inputs, outputs, 1, stride)

    def forward(self, features: Tensor) -> Tensor:
        return torch.relu_(self.second(torch.relu_(self.first(features))) + self.shortcut(features))


def _doubled(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0)


def _pool_over(features: Tensor, weights: Tensor) -> Tensor:
    weights = functional.avg_pool2d(weights, weights.shape[-1] // features.shape[-1])
    return (features * weights).sum((2, 3)) / (weights.sum((2, 3)) + 0.01)


class TumourNetwork(nn.Module):
    """(n, 2, 192, 192) -> lesion logits (n, 1, 96, 96), class logits, and an is-brain-MRI logit.

    The class head sees only what lies under the predicted outline, and how sure the outline
    is. The rest of the slice would give away the scanner, and with it the label.
    """

    def __init__(self, class_count: int) -> None:
        super().__init__()
        self.stem = Unit(2, 64, 7, 2)
        widths = [64, 64, 128, 256, 512]
        self.stages = nn.ModuleList(
            nn.Sequential(Block(inputs, outputs), Block(outputs, outputs))
            for inputs, outputs in zip(widths, widths[1:], strict=False)
        )
        self.lateral32, self.lateral16 = Unit(512, 128, 1), Unit(256, 128, 1)
        self.merge16, self.lateral8 = Unit(128, 96, 3), Unit(128, 96, 1)
        self.merge8, self.lateral4 = Unit(96, 48, 3), Unit(64, 48, 1)
        self.merge4 = Unit(48, 32, 3)
        self.lesion = nn.Conv2d(32, 4, 3, padding=1)
        self.hidden = nn.Linear(512 + 96 + 2, 128)
        self.classes = nn.Linear(128, class_count)
        self.brain_mri = nn.Linear(512, 1)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        at4 = self.stages[0](torch.relu_(functional.max_pool2d(self.stem(images), 3, 2, 1)))
        at8 = self.stages[1](at4)
        at16 = self.stages[2](at8)
        at32 = self.stages[3](at16)
        up16 = torch.relu(self.merge16(torch.relu(_doubled(self.lateral32(at32)) + self.lateral16(at16))))
        up8 = torch.relu(self.merge8(torch.relu(_doubled(up16) + self.lateral8(at8))))
        up4 = torch.relu(self.merge4(torch.relu(_doubled(up8) + self.lateral4(at4))))
        lesion = functional.pixel_shuffle(self.lesion(up4), 2).float()
        outline = torch.sigmoid(lesion)
        peak = functional.avg_pool2d(lesion, 3).amax((2, 3)) / 4
        size = torch.log1p(outline.sum((2, 3))) / 4
        evidence = [_pool_over(at32, outline), _pool_over(up16, outline), peak, size]
        hidden = torch.relu(self.hidden(torch.cat(evidence, 1)))
        return lesion, self.classes(hidden).float(), self.brain_mri(at32.mean((2, 3))).float()

    def fuse(self) -> "TumourNetwork":
        for module in list(self.modules()):
            if isinstance(module, Unit):
                module.fuse()
        return self


def from_imagenet(class_count: int) -> TumourNetwork:
    """A new network whose encoder starts from ImageNet weights, downloaded once."""
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    weights = load_file(hf_hub_download(PRETRAINED_ENCODER, "model.safetensors"))
    red, green, blue = weights["conv1.weight"].unbind(1)
    weights["conv1.weight"] = torch.stack([red + blue, green], 1)

    def load(unit: nn.Module, conv: str, norm: str) -> None:
        state = {"conv.weight": weights[f"{conv}.weight"]}
        prefix = f"{norm}."
        state |= {f"norm.{k.removeprefix(prefix)}": v for k, v in weights.items() if k.startswith(prefix)}
        unit.load_state_dict(state)

    network = TumourNetwork(class_count)
    load(network.stem, "conv1", "bn1")
    for stage in range(4):
        for index in range(2):
            block, name = network.get_submodule(f"stages.{stage}.{index}"), f"layer{stage + 1}.{index}"
            load(block.get_submodule("first"), f"{name}.conv1", f"{name}.bn1")
            load(block.get_submodule("second"), f"{name}.conv2", f"{name}.bn2")
            if isinstance(block.shortcut, Unit):
                load(block.shortcut, f"{name}.downsample.0", f"{name}.downsample.1")
    assert network.lesion.bias is not None
    nn.init.constant_(network.lesion.bias, -4.0)  # most pixels are healthy
    network.stem.fuse()
    return network
