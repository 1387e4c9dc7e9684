"""For results that are not unique: quantities on which all correct answers agree.

Each function takes the outputs and the sample. Detached quantities stay out of gradient checks.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

Invariants = Callable[[list[Tensor], Any], dict[str, Any]]


def _gram(columns: Tensor) -> Tensor:
    return (columns.mH @ columns).detach()


def _svd(outputs: list[Tensor], sample: Any) -> dict[str, Any]:
    u, s, v = outputs
    k = s.shape[-1]
    return {
        "S": s,
        "U S V^H": (u[..., :k] * s[..., None, :]) @ v[..., :k].mH,
        "U^H U": _gram(u),
        "V^H V": _gram(v),
    }


def _linalg_svd(outputs: list[Tensor], sample: Any) -> dict[str, Any]:
    return _svd([*outputs[:2], outputs[2].mH], sample)


def _eigh(outputs: list[Tensor], sample: Any) -> dict[str, Any]:
    w, v = outputs
    return {"eigenvalues": w, "V L V^H": (v * w[..., None, :]) @ v.mH, "V^H V": _gram(v)}


def _eig(outputs: list[Tensor], sample: Any) -> dict[str, Any]:
    w = outputs[0]
    found = {"sorted eigenvalues": w.gather(-1, (w.real + 0.618 * w.imag).argsort())}
    for v in outputs[1:]:
        found["V L V^-1"] = (v * w[..., None, :]) @ torch.linalg.inv(v)
        found["column norms"] = torch.linalg.vector_norm(v.detach(), dim=-2)
    return found


def _qr(outputs: list[Tensor], sample: Any) -> dict[str, Any]:
    q, r = outputs
    return {"|R|": r.abs()} | ({"Q R": q @ r, "Q^H Q": _gram(q)} if q.numel() else {})


def _geqrf(outputs: list[Tensor], sample: Any) -> dict[str, Any]:
    a, tau = outputs
    k = tau.shape[-1]
    return _qr([torch.linalg.householder_product(a[..., :k], tau), a[..., :k, :].triu()], sample)


def _selection(dim_position: int, ordered_position: int | None = None) -> Invariants:
    """Among equal elements any index will do, if it holds the right value and is used once."""

    def invariants(outputs: list[Tensor], sample: Any) -> dict[str, Any]:
        def argument(name: str, position: int | None, default: Any) -> Any:
            return sample.kwargs.get(name, dict(enumerate(sample.args)).get(position, default))

        *values, indices = outputs
        if sample.kwargs.get("stable") or not sample.input.ndim:
            return {"output": outputs}
        source, dim = sample.input.detach(), argument("dim", dim_position, -1)
        if indices.ndim < source.ndim:
            indices = indices.unsqueeze(dim)
        values.append(source.gather(dim, indices))
        if not argument("sorted", ordered_position, True):
            values = [v.sort(dim).values for v in values]
        repeats = (indices.sort(dim).values.diff(dim=dim) == 0).sum()
        return {"values": values[:-1], "input at indices": values[-1], "repeated indices": repeats}

    return invariants


def _median(outputs: list[Tensor], sample: Any) -> dict[str, Any]:
    return _selection(0)(outputs, sample) if len(outputs) == 2 else {"output": outputs}


def _nothing(outputs: list[Tensor], sample: Any) -> dict[str, Any]:
    return {}


INVARIANTS: dict[str, Invariants] = {
    **dict.fromkeys(["svd", "svd_lowrank", "pca_lowrank"], _svd),
    "linalg.svd": _linalg_svd,
    "linalg.eigh": _eigh,
    **dict.fromkeys(["linalg.eig", "linalg.eigvals"], _eig),
    **dict.fromkeys(["qr", "linalg.qr"], _qr),
    "geqrf": _geqrf,
    **dict.fromkeys(["sort", "argsort", "mode"], _selection(0)),
    **dict.fromkeys(["median", "nanmedian"], _median),
    "kthvalue": _selection(1),
    "topk": _selection(1, ordered_position=3),
    # Uninitialised memory: shape and dtype only.
    **dict.fromkeys(["empty", "empty_like", "empty_permuted", "empty_strided"], _nothing),
    **dict.fromkeys(["new_empty", "new_empty_strided", "resize_", "resize_as_"], _nothing),
}
