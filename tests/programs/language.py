"""Language models: a GPT, a Llama block, a recurrent network written by hand."""

import itertools
import math


def gpt(lib, precision):
    nn, F = lib.nn, lib.nn.functional
    vocabulary, width, heads, context = 23, 16, 2, 8

    class Block(nn.Module):
        def __init__(self, fused):
            super().__init__()
            self.fused = fused
            self.ln_1, self.ln_2 = nn.LayerNorm(width), nn.LayerNorm(width, bias=False)
            self.qkv, self.proj = nn.Linear(width, 3 * width, False), nn.Linear(width, width)
            self.drop = nn.Dropout(0.1)
            self.mlp = nn.Sequential(nn.Linear(width, 32), nn.GELU("tanh"), nn.Linear(32, width))
            causal = lib.tril(lib.ones(context, context)).view(1, 1, context, context)
            self.register_buffer("causal", causal)

        def forward(self, x):
            B, T, C = x.size()
            parts = self.qkv(self.ln_1(x)).split(width, dim=2)
            q, k, v = (part.view(B, T, heads, C // heads).transpose(1, 2) for part in parts)
            if self.fused:
                y = F.scaled_dot_product_attention(q, k, v, dropout_p=0.1, is_causal=True)
            else:
                scores = q @ k.transpose(-2, -1) * (1.0 / math.sqrt(k.size(-1)))
                scores = scores.masked_fill(self.causal[:, :, :T, :T] == 0, float("-inf"))
                y = self.drop(F.softmax(scores, dim=-1)) @ v
            x = x + self.drop(self.proj(y.transpose(1, 2).contiguous().view(B, T, C)))
            return x + self.mlp(self.ln_2(x))

    def initialise(module):
        if isinstance(module, (nn.Linear, nn.Embedding)):
            nn.init.normal_(module.weight, mean=0.0, std=0.2)

    def logits_of(tokens):
        positions = lib.arange(0, tokens.size(1), dtype=lib.long, device=tokens.device)
        return model.head(model.blocks(model.wte(tokens) + model.wpe(positions)))

    model = nn.ModuleDict(
        {
            "wte": nn.Embedding(vocabulary, width),
            "wpe": nn.Embedding(context, width),
            "blocks": nn.Sequential(Block(True), Block(False)),
            "head": nn.Linear(width, vocabulary, bias=False),
        }
    )
    model.wte.weight = model.head.weight
    model.apply(initialise)
    groups = [
        {"params": [p for p in model.parameters() if p.dim() >= 2], "weight_decay": 0.1},
        {"params": [p for p in model.parameters() if p.dim() < 2], "weight_decay": 0.0},
    ]
    optimizer = lib.optim.AdamW(groups, lr=1e-3, betas=(0.9, 0.95), eps=1e-4)
    scaler = lib.amp.GradScaler("cpu", init_scale=256.0)
    text, losses = lib.randint(vocabulary, (100,)), []
    for _ in range(3):
        starts = lib.randint(len(text) - context, (4,))
        batch = lib.stack([text[i : i + context + 1] for i in starts])
        with precision():
            logits = logits_of(batch[:, :-1]).view(-1, vocabulary)
            loss = F.cross_entropy(logits, batch[:, 1:].reshape(-1), ignore_index=-1)
        scaler.scale(loss).backward()
        scaler.unscale_(optimizer)
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad(set_to_none=True)
        losses.append(loss.item())

    model.eval()
    tokens = lib.tensor([1, 2], dtype=lib.long)[None, ...]
    with lib.no_grad():
        for _ in range(4):
            logits = logits_of(tokens[:, -context:])[:, -1, :] / 0.8
            best, _ = lib.topk(logits, 5)
            logits[logits < best[:, [-1]]] = -float("Inf")
            tokens = lib.cat((tokens, lib.multinomial(F.softmax(logits, dim=-1), 1)), dim=1)
    return losses, {**model.state_dict(), "tokens": tokens}


def llama(lib, precision):
    nn, F = lib.nn, lib.nn.functional
    frequencies = 1.0 / (10000.0 ** (lib.arange(0, 4, 2)[:2].float() / 4))
    angles = lib.outer(lib.arange(8), frequencies)
    turns = lib.polar(lib.ones_like(angles), angles)

    def rotate(x, start):
        pairs = lib.view_as_complex(x.float().reshape(*x.shape[:-1], -1, 2))
        turned = pairs * turns[start : start + x.shape[1]].view(1, -1, 1, 2)
        return lib.view_as_real(turned).flatten(3).type_as(x)

    class Llama(nn.Module):
        def __init__(self):
            super().__init__()
            self.embed, self.norm = nn.Embedding(19, 16, padding_idx=0), nn.RMSNorm(16, 1e-5)
            self.gain = nn.Parameter(lib.ones(16))
            for name, size in {"q": 16, "k": 8, "v": 8, "o": 16, "up": 32, "out": 19}.items():
                self.add_module(name, nn.Linear(16, size, bias=False))

        def forward(self, tokens, start=0, cache=None):
            x = self.embed(tokens)
            h = self.gain * x * lib.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6)
            q, k, v = (layer(h).unflatten(-1, (-1, 4)) for layer in (self.q, self.k, self.v))
            q, k, end = rotate(q, start), rotate(k, start), start + tokens.shape[1]
            if cache is not None:
                cache[0, :, start:end], cache[1, :, start:end] = k, v
                k, v = cache[:, :, :end]
            k, v = (lib.repeat_interleave(t, 2, dim=2) for t in (k, v))
            mask = lib.triu(lib.full((end - start, end), float("-inf")), diagonal=start + 1)
            scores = lib.einsum("bqhd,bkhd->bhqk", q, k) / 2 + mask
            mixed = lib.matmul(F.softmax(scores.float(), -1).type_as(q), v.transpose(1, 2))
            x = x + self.o(mixed.permute(0, 2, 1, 3).flatten(2))
            gate, value = self.up(self.norm(x)).chunk(2, dim=-1)
            return self.out(x + F.silu(gate) * value)

    model, losses = Llama(), []
    optimizer = lib.optim.SGD(model.parameters(), 0.05, momentum=0.9, nesterov=True)
    for tokens in lib.randint(0, 19, (3, 2, 7)):
        with precision():
            logits = model(tokens[:, :-1]).transpose(1, 2)
            loss = F.cross_entropy(logits, tokens[:, 1:], label_smoothing=0.1)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())

    with lib.inference_mode():
        cache = lib.zeros(2, 2, 8, 2, 4)
        model(tokens[:, :3], 0, cache)
        chances, order = model(tokens[:, 3:4], 3, cache)[:, -1].softmax(-1).sort(descending=True)
        chances[chances.cumsum(-1) - chances > 0.9] = 0.0
        chances.div_(chances.sum(dim=-1, keepdim=True))
        nucleus = lib.zeros_like(chances).scatter(-1, order, chances).amax(-1)
    return losses, {**model.state_dict(), "cache": cache, "nucleus": nucleus}


def recurrent_by_hand(lib, precision):
    nn, F = lib.nn, lib.nn.functional
    weights = nn.ParameterDict({"gates": lib.empty(16, 11), "out": lib.Tensor(4, 7)})
    nn.init.xavier_uniform_(weights["gates"], gain=nn.init.calculate_gain("tanh"))
    weights["out"].data.uniform_(-0.5, 0.5)
    optimizer = lib.optim.RMSprop(weights.values(), lr=0.01, eps=1e-2)
    state, losses = (lib.zeros(3, 4), lib.zeros(3, 4)), []
    for _ in range(3):
        lines = [lib.randint(1, 7, (length,)) for length in (5, 3, 4)]
        text = nn.utils.rnn.pad_sequence(lines)
        (h, c), loss = (part.detach() for part in state), 0
        with precision():
            for now, following in itertools.pairwise(text):
                joined = lib.cat([F.one_hot(now, 7).float(), h], 1)
                i, f, g, o = joined.mm(weights["gates"].t()).chunk(4, 1)
                c = lib.sigmoid(f) * c + i.sigmoid() * lib.tanh(g)
                h = lib.where((now != 0).unsqueeze(1), o.sigmoid() * c.tanh(), h)
                loss += F.nll_loss(F.log_softmax(h @ weights["out"], 1), following, ignore_index=0)
        weights.zero_grad()
        loss.backward()
        nn.utils.clip_grad_value_(weights.parameters(), 0.5)
        optimizer.step()
        state = (h, c)
        losses.append(loss.item() / text.size(0))
    return losses, weights.state_dict()
