"""BERT: masked-language training on padded batches, then reuse of the encoder under a new head."""

import json
import os
import tempfile

os.environ["HF_HUB_OFFLINE"] = "1"

import torch
from transformers import AutoModelForSequenceClassification, BertConfig, BertForMaskedLM

PAD, MASK = 0, 1
torch.manual_seed(1)
model = BertForMaskedLM(
    BertConfig(
        vocab_size=50,
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=4,
        intermediate_size=64,
        max_position_embeddings=16,
        initializer_range=0.1,
    )
)
attention_mask = (torch.arange(12) < torch.tensor([12, 9, 7, 5])[:, None]).long()
tokens = torch.randint(2, 50, (4, 12)).masked_fill(attention_mask == 0, PAD)

optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
losses = []
for _ in range(6):
    hidden = torch.bernoulli(torch.full(tokens.shape, 0.3)).bool() & attention_mask.bool()
    loss = model(
        tokens.masked_fill(hidden, MASK),
        attention_mask=attention_mask,
        labels=torch.where(hidden, tokens, -100),
    ).loss
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    losses.append(loss.item())

model.eval()
with torch.inference_mode():
    logits = model(tokens, attention_mask=attention_mask).logits

with tempfile.TemporaryDirectory() as folder:
    model.save_pretrained(folder)
    classifier = AutoModelForSequenceClassification.from_pretrained(
        folder, num_labels=3, attn_implementation="eager"
    )
    out = classifier(
        tokens,
        attention_mask=attention_mask,
        labels=torch.tensor([0, 2, 1, 2]),
        output_attentions=True,
    )
    out.loss.backward()

print(
    json.dumps(
        {
            "losses": losses,
            "logits": logits[1, 3, :8].tolist(),
            "classifier_loss": out.loss.item(),
            "classifier_logits": out.logits.flatten().tolist(),
            "padded_attention_row": out.attentions[-1][3, 0, 0].tolist(),
            "embedding_grad_norm": classifier.get_input_embeddings().weight.grad.norm().item(),
        }
    )
)
