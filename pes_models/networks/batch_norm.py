"""BatchNorm whose statistics can follow the scene, as PIE-G's do."""

from typing import Literal

import torch
from torch import Tensor, nn

Statistics = Literal["stored", "frame", "batch", "running"]


class BatchNorm(nn.BatchNorm2d):
    """BatchNorm with a choice of `statistics`, whose mean and variance are taken off:

    - `stored`: as in torch, which uses the stored ones unless the module is training.
    - `frame`: each frame's own, so that nothing depends on other frames.
    - `batch`: the batch's. The stored ones stay as they are.
    - `running`: the stored ones, after they have moved `momentum` of the way to the batch's.
    """

    statistics: Statistics = "stored"

    def forward(self, maps: Tensor) -> Tensor:
        if self.statistics == "stored":
            return super().forward(maps)
        weight, bias, eps = self.weight, self.bias, self.eps
        if self.statistics == "frame":
            return nn.functional.instance_norm(maps, weight=weight, bias=bias, eps=eps)
        if self.statistics == "batch":
            return nn.functional.batch_norm(maps, None, None, weight, bias, training=True, eps=eps)
        stored = (self.running_mean, self.running_var)
        assert self.momentum is not None
        with torch.no_grad():
            nn.functional.batch_norm(maps, *stored, training=True, momentum=self.momentum)
        return nn.functional.batch_norm(maps, *stored, weight, bias, eps=eps)
