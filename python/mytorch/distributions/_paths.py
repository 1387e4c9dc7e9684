"""PyTorch has a module for each distribution. Imports and pickles name those, so we make them."""

import re
import sys
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from typing import Any

from . import _transform, _transformed
from ._base import Distribution

# The others are the class's name in snake case.
_IRREGULAR = {
    "ExponentialFamily": "exp_family",
    "ExpRelaxedCategorical": "relaxed_categorical",
    "FisherSnedecor": "fishersnedecor",
    "LKJCholesky": "lkj_cholesky",
    "LogitRelaxedBernoulli": "relaxed_bernoulli",
    "LowRankMultivariateNormal": "lowrank_multivariate_normal",
    "OneHotCategoricalStraightThrough": "one_hot_categorical",
    "RelaxedOneHotCategorical": "relaxed_categorical",
    "StudentT": "studentT",
}


def publish(package: dict[str, Any]) -> None:
    """Puts each public class of the package in the module where PyTorch has it."""
    unlisted = _transformed.LogitRelaxedBernoulli, _transformed.ExpRelaxedCategorical
    for cls in (*package.values(), *unlisted, _transform._InverseTransform):
        if isinstance(cls, type) and issubclass(cls, _transform.Transform):
            cls.__module__ = f"{__package__}.transforms"
        elif isinstance(cls, type) and issubclass(cls, Distribution):
            name = cls.__name__
            leaf = _IRREGULAR.get(name) or re.sub(r"\B([A-Z])", r"_\1", name).lower()
            cls.__module__ = path = f"{__package__}.{leaf}"
            package[leaf] = sys.modules.setdefault(path, module_from_spec(ModuleSpec(path, None)))
            setattr(package[leaf], name, cls)
