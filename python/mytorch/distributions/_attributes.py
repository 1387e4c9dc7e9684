"""Read-only attributes that are given by one expression, and described by their name."""

from collections.abc import Callable
from typing import Any

MEANINGS = {
    "arg_constraints": "The constraint on each parameter, by name.",
    "batch_shape": "The shape of the batch of independent distributions.",
    "bijective": "Whether every point of the codomain comes from exactly one of the domain.",
    "codomain": "The constraint that results satisfy.",
    "component_distribution": "The components, along the last dimension of its batch.",
    "concentration": "The shape parameter, which is positive.",
    "concentration0": "Beta, the weight that pulls samples toward 0.",
    "concentration1": "Alpha, the weight that pulls samples toward 1.",
    "df": "The degrees of freedom.",
    "domain": "The constraint that inputs must satisfy.",
    "event_dim": "How many last dimensions form one value.",
    "event_shape": "The shape of one sample of one member of the batch.",
    "forward_shape": "Maps the shape of an input to that of its result.",
    "has_enumerate_support": "Whether `enumerate_support` can list the outcomes.",
    "has_rsample": "Whether `rsample` gives samples that are differentiable.",
    "inverse_shape": "Maps the shape of a result to that of its input.",
    "is_discrete": "Whether the allowed values are countable.",
    "loc": "The location of the underlying distribution.",
    "logits": "The chances as log-odds, or as logarithms over categories.",
    "mean": "The expected value. It is NaN or infinite where there is no finite one.",
    "mixture_distribution": "The categorical distribution that picks a component.",
    "mode": "The value of greatest density or probability.",
    "param_shape": "The shape of `probs` and of `logits`.",
    "probs": "The chances as probabilities, from 0 to 1.",
    "rate": "The rate of the underlying distribution, which is 1 / scale.",
    "scale": "The scale of the underlying distribution.",
    "sign": "1 where a map of numbers increases, and -1 where it decreases.",
    "stddev": "The square root of the variance.",
    "support": "The constraint that every sample satisfies.",
    "temperature": "How soft the samples are. Near 0 they are almost discrete.",
    "variance": "The expected squared distance from the mean, for each element.",
}


class Described(property):
    def __set_name__(self, owner: type, name: str) -> None:
        doc = self.fget.__doc__ or MEANINGS.get(name)
        if vars(self).setdefault("_name", name) == name:
            self.__doc__ = doc
        else:  # as in `mean = mode = formula(...)`
            setattr(owner, name, property(self.fget, doc=doc))


def formula(compute: Callable[[Any], Any]) -> Any:
    return Described(compute)
