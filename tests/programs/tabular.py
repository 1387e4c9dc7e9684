"""Models without layers: a graph network, and regression with NumPy at both ends."""

import numpy as np


def graph_network(lib, precision):
    F = lib.nn.functional
    nodes, labels = F.normalize(lib.randn(9, 5), p=1), lib.LongTensor([0, 1, 2] * 3)
    links = (lib.rand(9, 9) < 0.3) | lib.eye(9, dtype=lib.bool)
    source, target = (links | links.T).nonzero().t()
    scale = lib.bincount(target).float().pow(-0.5)
    scale.masked_fill_(scale == float("inf"), 0)
    weights = {"mix": lib.randn(5, 3, requires_grad=True), "score": lib.randn(6).requires_grad_()}
    optimizer, losses = lib.optim.Adagrad(weights.values(), 0.1, eps=0.1), []
    training = lib.arange(9) % 4 != 0
    for _ in range(3):
        with precision():
            h = (F.dropout(nodes, 0.2) @ weights["mix"]).float()
            scores = (lib.cat([h[source], h.index_select(0, target)], -1) * weights["score"]).sum(1)
            peak = h.new_zeros(9).scatter_reduce(0, target, scores, "amax", include_self=False)
            shares = (scores - peak.detach()[target]).exp()
            shares = shares / h.new_zeros(9).scatter_add_(0, target, shares)[target]
            messages = (shares * scale[source]).view(-1, 1) * h[source]
            h = lib.zeros_like(h).index_add_(0, target, messages)
            loss = F.nll_loss(h.log_softmax(1)[training], labels[training])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses, weights


def regression_by_hand(lib, precision):
    table = np.random.default_rng(0).normal(size=(20, 3))
    x = lib.from_numpy(table).float()
    x = (x - x.mean(0)) / x.std(0)
    y = lib.Tensor(table @ [1.0, -2.0, 0.5]).unsqueeze(1) + lib.normal(0, 0.01, (20, 1))
    w, b = lib.zeros(3, 1, requires_grad=True), lib.tensor(0.0, requires_grad=True)
    losses = []
    for step in range(4):
        rows = np.arange(20)[step::2]
        with precision():
            loss = sum((x[rows] @ w + b - y[rows]) ** 2) / len(rows)
        loss.backward()
        w.data -= np.float64(0.1) * w.grad.data
        w.grad.data.zero_()
        with lib.no_grad():
            b -= b.grad / np.sqrt(100)
            b.grad = None
        losses.append(float(f"{loss.data[0]:.8f}"))
    fitted = np.asarray(w.detach())
    errors = y - table @ fitted
    return losses, {
        "w": w,
        "b": b,
        "errors": errors,
        "sizes": np.abs(errors),
        "twice": y * fitted.T,
    }
