"""Muon (Jordan and others, 2024): each layer's momentum is made orthogonal before it is applied.

A small convolutional network gets much further with it than with AdamW in a few thousand steps.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_NEWTON_SCHULZ = 3.4445, -4.775, 2.0315
_ADAM_STEP = 0.2  # The size of AdamW's usual step, so that one learning rate serves both.


class Muon(torch.optim.Optimizer):
    """Muon for the weights of layers, and Adam for biases and norms."""

    def __init__(self, parameters: Iterable[Tensor], momentum: float, weight_decay: float) -> None:
        super().__init__(parameters, {"lr": 0.0, "momentum": momentum, "decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weights in group["params"]:
                if weights.grad is not None:
                    self._update(weights, weights.grad, group)

    def _update(self, weights: Tensor, gradient: Tensor, group: dict[str, Any]) -> None:
        state, rate, momentum = self.state[weights], group["lr"], group["momentum"]
        if not state:
            state.update(steps=0, mean=torch.zeros_like(weights))
        state["steps"] += 1
        mean = state["mean"].lerp_(gradient, 1 - momentum)
        if weights.ndim > 1:
            direction = _orthogonal(gradient.lerp(mean, momentum).flatten(1))
            size = _ADAM_STEP * max(direction.shape) ** 0.5
            weights.mul_(1 - rate * group["decay"])
            weights.sub_(direction.reshape(weights.shape), alpha=rate * size)
            return
        square = state.setdefault("square", torch.zeros_like(weights)).lerp_(gradient**2, 0.01)
        unbiased = (1 - 0.99 ** state["steps"]) ** 0.5 / (1 - momentum ** state["steps"])
        weights.addcdiv_(mean, square.sqrt().add_(1e-8), value=-rate * unbiased)


def _orthogonal(matrix: Tensor) -> Tensor:
    """Return the matrix with all its singular values brought near 1."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    a, b, c = _NEWTON_SCHULZ
    x = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x
