"""distilgpt2: greedy tokens for a padded batch, beam search and seeded sampling."""

import json

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

NAME = "distilbert/distilgpt2"
tokenizer = AutoTokenizer.from_pretrained(NAME, padding_side="left")
tokenizer.pad_token = tokenizer.eos_token
model = AutoModelForCausalLM.from_pretrained(NAME)
texts = ["The tide came in, and", "In 1969, two people walked on the Moon for the"]
prompts = tokenizer(texts, padding=True, return_tensors="pt")


def generate(count, **options):
    options.update(max_new_tokens=count, pad_token_id=tokenizer.pad_token_id)
    return model.generate(**prompts, **options).tolist()


torch.manual_seed(0)
result = {
    "greedy": generate(32, do_sample=False),
    "beams": generate(8, num_beams=3, no_repeat_ngram_size=2),
    "sampled": generate(8, do_sample=True, top_k=20, top_p=0.9, temperature=0.8),
    "logits": model(**prompts).logits[1, -1, ::200].tolist(),
}
print(json.dumps(result))
