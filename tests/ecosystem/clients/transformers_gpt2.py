"""GPT-2: training with dropout, greedy generation, save_pretrained and from_pretrained."""

import json
import os
import tempfile

os.environ["HF_HUB_OFFLINE"] = "1"

import torch
from transformers import GPT2Config, GPT2LMHeadModel

torch.manual_seed(0)
config = GPT2Config(
    vocab_size=64,
    n_positions=32,
    n_embd=32,
    n_layer=2,
    n_head=4,
    initializer_range=0.2,
    bos_token_id=0,
    eos_token_id=0,
    pad_token_id=0,
)
model = GPT2LMHeadModel(config)
tokens = (torch.randint(0, 63, (8, 1)) + 5 * torch.arange(16)) % 63 + 1

optimizer = torch.optim.AdamW(model.parameters(), lr=3e-3, weight_decay=0.01)
losses, grad_norms = [], []
for _ in range(8):
    loss = model(tokens, attention_mask=torch.ones_like(tokens), labels=tokens).loss
    loss.backward()
    grad_norms.append(torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0).item())
    optimizer.step()
    optimizer.zero_grad()
    losses.append(loss.item())

model.eval()
prompt = tokens[:2, :4]
generated = model.generate(
    prompt, attention_mask=torch.ones_like(prompt), max_new_tokens=10, do_sample=False
)

with tempfile.TemporaryDirectory() as folder:
    model.save_pretrained(folder)
    reloaded = GPT2LMHeadModel.from_pretrained(folder)
    with torch.no_grad():
        logits = model(prompt).logits
        reloaded_logits = reloaded(prompt).logits

print(
    json.dumps(
        {
            "losses": losses,
            "grad_norms": grad_norms,
            "generated": generated.tolist(),
            "logits": logits[0, -1, :8].tolist(),
            "reloaded_logits": reloaded_logits[0, -1, :8].tolist(),
            "still_tied": int(reloaded.lm_head.weight is reloaded.transformer.wte.weight),
            "parameters": reloaded.num_parameters(),
        }
    )
)
