"""whisper-tiny: features, encoder states, logits and greedy tokens for a synthetic sound."""

import json

import numpy as np
import torch
from transformers import AutoProcessor, WhisperForConditionalGeneration

NAME, RATE = "openai/whisper-tiny", 16000
time = np.arange(4 * RATE) / RATE
phase = 2 * np.pi * (120 * time + 15 * time**2)
voice = sum(np.sin(k * phase) / k for k in range(1, 20)) * np.sin(3 * np.pi * time) ** 2
sound = 0.1 * voice + 0.01 * np.random.default_rng(0).standard_normal(len(time))

model = WhisperForConditionalGeneration.from_pretrained(NAME)
processor = AutoProcessor.from_pretrained(NAME)
features = processor(sound, sampling_rate=RATE, return_tensors="pt").input_features
start = torch.tensor([processor.tokenizer.prefix_tokens])
with torch.no_grad():
    output = model(features, decoder_input_ids=start)
result = {
    "features": features[0, :, 100].tolist(),
    "states": output.encoder_last_hidden_state[0, 50:150:25].tolist(),
    "logits": output.logits[0, -1, ::200].tolist(),
    "tokens": model.generate(features, language="en", max_new_tokens=12).tolist(),
}
print(json.dumps(result))
