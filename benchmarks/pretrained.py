"""Times four models from the Hugging Face hub on PyTorch and, through the alias, on mytorch.

It needs the `ecosystem` extra. Each figure is the best of a few calls, after one to warm up.
"""

import argparse
import json
import subprocess
import sys
import timeit
from collections.abc import Callable

from report import Result, text_lines

CALLS = 9
Step = Callable[[], object]


def distilgpt2_generate() -> Step:
    import torch
    from transformers import AutoModelForCausalLM

    model = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
    prompt = torch.randint(50000, (1, 16))
    return lambda: model.generate(prompt, min_new_tokens=16, max_new_tokens=16, pad_token_id=50256)


def minilm_embed() -> Step:
    import torch
    from transformers import AutoModel

    model = AutoModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2")
    tokens = torch.randint(1000, 30000, (16, 48))
    mask = (torch.arange(48) < torch.arange(18, 50, 2)[:, None]).long()
    return lambda: model(tokens, attention_mask=mask)


def resnet18_classify() -> Step:
    import timm
    import torch

    model = timm.create_model("hf-hub:timm/resnet18.a1_in1k", pretrained=True).eval()
    images = torch.randn(4, 3, 224, 224)
    return lambda: model(images)


def whisper_transcribe() -> Step:
    import torch
    from transformers import AutoModelForSpeechSeq2Seq

    model = AutoModelForSpeechSeq2Seq.from_pretrained("openai/whisper-tiny")
    features = torch.randn(1, 80, 3000)
    return lambda: model.generate(
        features,
        language="en",
        min_new_tokens=16,
        max_new_tokens=16,
        force_unique_generate_call=True,
    )


WORKLOADS = {
    build.__name__: build
    for build in (distilgpt2_generate, minilm_embed, resnet18_classify, whisper_transcribe)
}


def measure(name: str) -> float:
    import torch

    torch.manual_seed(0)
    step = WORKLOADS[name]()
    with torch.no_grad():
        return min(timeit.repeat(step, number=1, repeat=1 + CALLS)[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-k", action="append", choices=WORKLOADS, help="only this workload")
    parser.add_argument("--worker", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    names = options.k or list(WORKLOADS)
    if options.worker:
        print(json.dumps([measure(name) for name in names]))
        return
    theirs, ours = (
        json.loads(subprocess.check_output([sys.executable, *runner, *sys.argv, "--worker"]))
        for runner in ([], ["-m", "mytorch"])
    )
    results = [Result(name, "pretrained", a, b, goal=1) for name, a, b in zip(names, theirs, ours)]
    print("\n".join(text_lines(results)))


if __name__ == "__main__":
    main()
