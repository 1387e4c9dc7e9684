"""A softmax over many classes that spends little on the rare ones (Grave et al., 2017)."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import mytorch
from mytorch import Tensor

from .container import ModuleList, Sequential
from .linear import Linear
from .module import Module

__all__ = ["AdaptiveLogSoftmaxWithLoss"]


class _ASMoutput(NamedTuple):
    output: Tensor
    loss: Tensor


class AdaptiveLogSoftmaxWithLoss(Module):
    """Classes are sorted by falling frequency, and cut into clusters at `cutoffs`.

    The head scores the first cluster's classes, and each other cluster as a whole. A tail scores
    the classes within its cluster, through `div_value` times fewer features than the one before.
    """

    def __init__(
        self,
        in_features: int,
        n_classes: int,
        cutoffs: Sequence[int],
        div_value: float = 4.0,
        head_bias: bool = False,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        ends = [*cutoffs, n_classes]
        if len(ends) < 2 or any(a >= b or b != int(b) for a, b in pairwise([0, *ends])):
            raise ValueError(
                "cutoffs should be a sequence of unique, positive integers in increasing order, "
                f"at least one, and all below n_classes={n_classes}, but got {ends[:-1]}"
            )
        self.in_features, self.n_classes, self.cutoffs = in_features, n_classes, ends
        self.div_value, self.head_bias = div_value, head_bias
        self.shortlist_size, self.n_clusters = ends[0], len(ends) - 1
        self.head_size = ends[0] + self.n_clusters
        self.head = Linear(in_features, self.head_size, head_bias, device, dtype)
        self.tail = ModuleList()
        for depth, (low, high) in enumerate(pairwise(ends), 1):
            widths = (in_features, int(in_features // div_value**depth), high - low)
            layers = (Linear(a, b, False, device, dtype) for a, b in pairwise(widths))
            self.tail.append(Sequential(*layers))

    def reset_parameters(self) -> None:
        """Draws the weights of the head and of every cluster again."""
        for layer in self.modules():
            if isinstance(layer, Linear):
                layer.reset_parameters()

    def forward(self, input_: Tensor, target_: Tensor) -> _ASMoutput:
        """The log-probability of each target, and minus their mean."""
        if target_.ndim > 1 or input_.ndim == 0 or input_.shape[:-1] != target_.shape:
            raise RuntimeError(
                "Input and target should have the same size in the batch dimension, or have none: "
                f"expected [N, in_features] and [N], "
                f"got {list(input_.shape)} and {list(target_.shape)}"
            )
        samples, labels = mytorch.atleast_2d(input_), target_.reshape(-1, 1).long()
        if labels.numel():
            least, most = (int(bound) for bound in labels.aminmax())
            if least < 0 or most >= self.n_classes:
                raise RuntimeError(
                    f"Target values should be in [0, {self.n_classes - 1}], but values in range "
                    f"[{least}, {most}] were found."
                )
        in_head, within = labels, samples.new_zeros(labels.shape)
        for number, (low, high) in enumerate(pairwise(self.cutoffs)):
            members = (labels >= low) & (labels < high)
            rows = members.nonzero()[:, 0]
            if len(rows):
                in_head = in_head.masked_fill(members, self.shortlist_size + number)
                scores = self.tail[number](samples[rows]).log_softmax(1)
                within[rows] = scores.gather(1, labels[rows] - low).to(within.dtype)
        output = within + self.head(samples).log_softmax(1).gather(1, in_head)
        return _ASMoutput(output.view(target_.shape), -output.mean())

    def log_prob(self, input: Tensor) -> Tensor:
        """The log-probabilities of all classes."""
        return self._expand(input, self.head(input))

    def predict(self, input: Tensor) -> Tensor:
        """The likeliest class. The tails run only for samples where a cluster wins in the head."""
        head = self.head(input)
        best = head.argmax(1)
        undecided = best >= self.shortlist_size
        best[undecided] = self._expand(input[undecided], head[undecided]).argmax(1)
        return best

    def _expand(self, input: Tensor, head: Tensor) -> Tensor:
        common, *clusters = head.log_softmax(1).split(
            [self.shortlist_size] + [1] * self.n_clusters, 1
        )
        rare = (tail(input).log_softmax(1) + share for tail, share in zip(self.tail, clusters))
        return mytorch.cat([common, *rare], 1)
