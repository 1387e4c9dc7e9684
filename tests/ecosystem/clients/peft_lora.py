"""peft: train LoRA adapters on a frozen model, switch them off, save, reload and merge them."""

import copy
import json
import os
import tempfile

os.environ["HF_HUB_OFFLINE"] = "1"

import torch
from peft import LoraConfig, PeftModel, get_peft_model
from transformers import GPT2Config, GPT2LMHeadModel

torch.manual_seed(6)
base = GPT2LMHeadModel(
    GPT2Config(
        vocab_size=48,
        n_positions=16,
        n_embd=32,
        n_layer=2,
        n_head=2,
        initializer_range=0.1,
        bos_token_id=0,
        eos_token_id=0,
    )
)
untouched = copy.deepcopy(base)
model = get_peft_model(
    base,
    LoraConfig(
        task_type="CAUSAL_LM",
        r=4,
        lora_alpha=8,
        lora_dropout=0.1,
        target_modules=["c_attn", "c_fc"],
        fan_in_fan_out=True,
    ),
)
tokens = torch.randint(1, 48, (4, 12))

optimizer = torch.optim.AdamW([p for p in model.parameters() if p.requires_grad], lr=0.01)
losses = []
model.train()
for _ in range(6):
    loss = model(input_ids=tokens, labels=tokens).loss
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    losses.append(loss.item())


@torch.no_grad()
def sample_logits(net):
    return net.eval()(input_ids=tokens).logits[0, -1, :8].tolist()


result = {
    "losses": losses,
    "trainable_and_total": model.get_nb_trainable_parameters(),
    "logits": sample_logits(model),
}
with model.disable_adapter():
    result["logits_without_adapter"] = sample_logits(model)
with tempfile.TemporaryDirectory() as folder:
    model.save_pretrained(folder, save_embedding_layers=False)
    result["merged_logits"] = sample_logits(
        PeftModel.from_pretrained(untouched, folder).merge_and_unload()
    )
print(json.dumps(result))
