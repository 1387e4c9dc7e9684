"""all-MiniLM-L6-v2: sentence embeddings of a padded batch."""

import json

import torch
from transformers import AutoModel, AutoTokenizer

NAME = "sentence-transformers/all-MiniLM-L6-v2"
texts = ["A cat sleeps.", "The kitten is taking a nap in the sun.", "Interest rates rose again."]
batch = AutoTokenizer.from_pretrained(NAME)(texts, padding=True, return_tensors="pt")
with torch.inference_mode():
    states = AutoModel.from_pretrained(NAME)(**batch).last_hidden_state
    mask = batch["attention_mask"].unsqueeze(-1)
    embeddings = torch.nn.functional.normalize((states * mask).sum(1) / mask.sum(1))
similarities = embeddings @ embeddings.T
print(json.dumps({"embeddings": embeddings.tolist(), "similarities": similarities.tolist()}))
