"""SCHP's network, for inference. Its modules bear the names that the authors' checkpoints use."""

import torch
from timm.models.resnet import Bottleneck, downsample_conv
from torch import Tensor, nn
from torch.nn import functional

SIDES = {20: 473, 18: 512, 7: 512}  # the input's side by the number of classes: LIP, ATR, Pascal


class Activated(nn.BatchNorm2d):
    """The heads' norm layer, which includes its activation."""

    def forward(self, x: Tensor) -> Tensor:
        return functional.leaky_relu(super().forward(x), 0.01, inplace=True)


def _unit(inputs: int, outputs: int, kernel: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, kernel, padding="same", bias=False), Activated(outputs))


def _stage(inputs: int, width: int, blocks: int, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    shortcut = downsample_conv(inputs, 4 * width, 1, stride)
    rest = (Bottleneck(4 * width, width, dilation=dilation) for _ in range(blocks - 1))
    return nn.Sequential(Bottleneck(inputs, width, stride, shortcut, dilation=dilation), *rest)


def enlarge(x: Tensor, size: tuple[int, ...]) -> Tensor:
    return functional.interpolate(x, size, mode="bilinear", align_corners=True)


class Pyramid(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stages = nn.ModuleList(
            nn.Sequential(nn.AdaptiveAvgPool2d(n), *_unit(2048, 512)) for n in (1, 2, 3, 6)
        )
        self.bottleneck = _unit(4096, 512, 3)

    def forward(self, x: Tensor) -> Tensor:
        joined: Tensor = self.bottleneck(
            torch.cat([*(enlarge(s(x), x.shape[2:]) for s in self.stages), x], 1)
        )
        return joined


class Network(nn.Module):
    """Normalised BGR [B,3,S,S] to class scores [B,classes,S/4,S/4]."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.side = SIDES[classes]
        self.conv1, self.bn1 = nn.Conv2d(3, 64, 3, 2, 1, bias=False), nn.BatchNorm2d(64)
        self.conv2, self.bn2 = nn.Conv2d(64, 64, 3, 1, 1, bias=False), nn.BatchNorm2d(64)
        self.conv3, self.bn3 = nn.Conv2d(64, 128, 3, 1, 1, bias=False), nn.BatchNorm2d(128)
        self.layer1 = _stage(128, 64, 3)
        self.layer2 = _stage(256, 128, 4, stride=2)
        self.layer3 = _stage(512, 256, 23, stride=2)
        self.layer4 = _stage(1024, 512, 3, dilation=2)
        self.context_encoding = Pyramid()
        # Both branches' conv4 and conv5 serve only training. They are here so that a file is checked in full.
        self.edge = nn.ModuleDict(
            {
                "conv1": _unit(256, 256),
                "conv2": _unit(512, 256),
                "conv3": _unit(1024, 256),
                "conv4": nn.Conv2d(256, 2, 3),
                "conv5": nn.Conv2d(6, 2, 1),
            }
        )
        self.decoder = nn.ModuleDict(
            {
                "conv1": _unit(512, 256),
                "conv2": _unit(256, 48),
                "conv3": _unit(304, 256) + _unit(256, 256),
                "conv4": nn.Conv2d(256, classes, 1),
            }
        )
        self.fushion = nn.Sequential(*_unit(1024, 256), nn.Identity(), nn.Conv2d(256, classes, 1))

    def forward(self, x: Tensor) -> Tensor:
        for conv, norm in ((self.conv1, self.bn1), (self.conv2, self.bn2), (self.conv3, self.bn3)):
            x = norm(conv(x)).relu_()
        fine = self.layer1(functional.max_pool2d(x, 3, 2, 1))
        middle = self.layer2(fine)
        coarse = self.layer3(middle)
        size, decoder, edge = fine.shape[2:], self.decoder, self.edge
        context = enlarge(decoder["conv1"](self.context_encoding(self.layer4(coarse))), size)
        parts = decoder["conv3"](torch.cat([context, decoder["conv2"](fine)], 1))
        edges = (
            edge["conv1"](fine),
            enlarge(edge["conv2"](middle), size),
            enlarge(edge["conv3"](coarse), size),
        )
        scores: Tensor = self.fushion(torch.cat([parts, *edges], 1))
        return scores
