"""Tiny models of many families: a training step, then generation, a round trip and bfloat16."""

import json
import os
import sys
import tempfile

os.environ["HF_HUB_OFFLINE"] = "1"

import torch
import transformers

SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
ENCODER = {**SIZES, "intermediate_size": 48}
TEXT = {**ENCODER, "vocab_size": 64, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
DECODER = {**TEXT, "num_key_value_heads": 2}
T5 = {"vocab_size": 64, "d_model": 32, "d_kv": 8, "d_ff": 48, "num_layers": 2, "num_heads": 4}
BART = {"vocab_size": 64, "d_model": 32, "encoder_layers": 1, "decoder_layers": 1}
IMAGE = {"image_size": 32, "num_labels": 3}
SOUND = {"conv_dim": (8, 8), "conv_kernel": (10, 3), "conv_stride": (5, 2), "vocab_size": 12}


def text():
    tokens = torch.randint(3, 64, (2, 10))
    mask = (torch.arange(10) >= torch.tensor([[0], [3]])).long()
    return {"input_ids": tokens, "attention_mask": mask, "labels": tokens}


def images():
    return {"pixel_values": torch.randn(2, 3, 32, 32), "labels": torch.tensor([0, 2])}


def sounds():
    return {"input_values": torch.randn(2, 800), "labels": torch.randint(1, 12, (2, 5))}


FAMILIES = {
    "LlamaForCausalLM": (text, DECODER),
    "MistralForCausalLM": (text, {**DECODER, "sliding_window": 4}),
    "MixtralForCausalLM": (text, {**DECODER, "num_local_experts": 4}),
    "Qwen3ForCausalLM": (text, {**DECODER, "head_dim": 8}),
    "Gemma2ForCausalLM": (text, {**DECODER, "head_dim": 8, "sliding_window": 4}),
    "MambaForCausalLM": (text, {"vocab_size": 64, "hidden_size": 16, "num_hidden_layers": 1}),
    "T5ForConditionalGeneration": (text, {**T5, "decoder_start_token_id": 0}),
    "BartForConditionalGeneration": (text, {**BART, "encoder_ffn_dim": 48, "decoder_ffn_dim": 48}),
    "DebertaV2ForMaskedLM": (text, {**TEXT, "relative_attention": True, "pos_att_type": ["c2p"]}),
    "ModernBertForMaskedLM": (text, TEXT),
    "ViTForImageClassification": (images, {**ENCODER, **IMAGE, "patch_size": 8}),
    "SwinForImageClassification": (
        images,
        {**IMAGE, "embed_dim": 8, "depths": [2, 1], "num_heads": [1, 2], "window_size": 4},
    ),
    "ConvNextForImageClassification": (
        images,
        {**IMAGE, "num_stages": 2, "hidden_sizes": [8, 16], "depths": [1, 1]},
    ),
    "Wav2Vec2ForCTC": (sounds, {**ENCODER, **SOUND, "num_conv_pos_embeddings": 16}),
}


def run(name):
    make_batch, settings = FAMILIES[name]
    cls = getattr(transformers, name)
    transformers.set_seed(0)
    model, batch = cls(cls.config_class(**settings)), make_batch()
    loss = model(**batch).loss
    loss.backward()
    norm = torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    torch.optim.SGD(model.parameters(), lr=0.1).step()
    result = {"loss": loss.item(), "norm": norm.item()}

    with tempfile.TemporaryDirectory() as folder, torch.no_grad():
        model.save_pretrained(folder)
        model = cls.from_pretrained(folder)
        result["logits"] = model(**batch).logits[-1].flatten()[-12:].tolist()
        if model.can_generate():
            prompt = {key: batch[key] for key in ("input_ids", "attention_mask")}
            result["greedy"] = model.generate(**prompt, max_new_tokens=5).tolist()
            result["beams"] = model.generate(**prompt, max_new_tokens=5, num_beams=2).tolist()
            narrow = cls.from_pretrained(folder, dtype=torch.bfloat16)
            result["bfloat16"] = str(narrow(**batch).logits.dtype)
    return result


print(json.dumps({name: run(name) for name in sys.argv[1:] or FAMILIES}))
