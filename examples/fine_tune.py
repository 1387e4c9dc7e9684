"""Fine-tunes distilgpt2 on a text file.

This is an ordinary PyTorch program. Run it on mytorch with
`python -m mytorch examples/fine_tune.py text.txt`. It needs the transformers package.
"""

import argparse
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

HELD_OUT_WINDOWS = 4


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path, help="a UTF-8 text file")
    parser.add_argument("--model", default="distilbert/distilgpt2", help="a hub name or a folder")
    parser.add_argument("--output", type=Path, default=Path("runs/fine_tune"))
    parser.add_argument("--steps", type=int, default=30)
    parser.add_argument("--batch-size", type=int, default=4)
    parser.add_argument("--length", type=int, default=64, help="tokens in a window")
    options = parser.parse_args()
    if options.steps < 0 or options.batch_size < 1 or options.length < 2:
        parser.error("--steps must be at least 0, --batch-size at least 1, --length at least 2")
    try:
        text = options.text.read_text("utf-8-sig")
    except (OSError, UnicodeError) as error:
        parser.error(f"cannot read {options.text}: {error}")

    tokenizer = AutoTokenizer.from_pretrained(options.model)
    tokens = torch.tensor(tokenizer.encode(text, verbose=False))
    needed = (HELD_OUT_WINDOWS + 1) * options.length
    if len(tokens) < needed:
        parser.error(f"{options.text} has {len(tokens)} tokens, but {needed} are needed")

    torch.manual_seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = AutoModelForCausalLM.from_pretrained(options.model).to(device)
    optimizer = torch.optim.AdamW(model.parameters(), lr=5e-5)
    split = len(tokens) - HELD_OUT_WINDOWS * options.length
    windows = tokens[:split].to(device).unfold(0, options.length, 1)
    held_out = tokens[split:].to(device).view(HELD_OUT_WINDOWS, -1)

    @torch.no_grad()
    def evaluate() -> None:
        print(f"held-out loss {model.eval()(held_out, labels=held_out).loss.item():.4f}")

    evaluate()
    model.train()
    for step in range(1, options.steps + 1):
        batch = windows[torch.randint(len(windows), (options.batch_size,))]
        loss = model(batch, labels=batch).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        print(f"step {step:3}/{options.steps}  loss {loss.item():.4f}", flush=True)
    evaluate()

    sample = model.generate(held_out[:1, :8], max_new_tokens=24, do_sample=True, top_k=40)
    print(f"sample: {tokenizer.decode(sample[0])!r}")
    model.save_pretrained(options.output)
    tokenizer.save_pretrained(options.output)
    print(f"Saved to {options.output}")


if __name__ == "__main__":
    main()
