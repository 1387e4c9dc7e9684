"""Trains a small character GPT on a text file with mixed precision, and samples from it."""

import codecs
import unicodedata
import zlib
from pathlib import Path

import mytorch as torch
from mytorch import nn
from training import InputError, Run, argument_parser, positive, run_program

CONTEXT, WIDTH, HEADS, DEPTH = 64, 128, 4, 4
LEARNING_RATE, WARM_UP_STEPS, REPORT_EVERY = 2e-3, 50, 100
BYTE_ORDER_MARKS = {
    **dict.fromkeys((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    **dict.fromkeys((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
}


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.qkv = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH))
        self.out = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.Dropout(0.1))
        self.mlp = nn.Sequential(
            nn.LayerNorm(WIDTH),
            nn.Linear(WIDTH, 4 * WIDTH),
            nn.GELU(),
            nn.Linear(4 * WIDTH, WIDTH),
            nn.Dropout(0.1),
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        query, key, value = self.qkv(x).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        mixed = nn.functional.scaled_dot_product_attention(query, key, value, is_causal=True)
        x = x + self.out(mixed.transpose(1, 2).flatten(2))
        return x + self.mlp(x)


class GPT(nn.Module):
    def __init__(self, vocabulary: int) -> None:
        super().__init__()
        self.characters = nn.Embedding(vocabulary, WIDTH)
        self.positions = nn.Embedding(CONTEXT, WIDTH)
        for table in (self.characters, self.positions):
            nn.init.normal_(table.weight, std=0.05)
        self.blocks = nn.Sequential(*(Block() for _ in range(DEPTH)))
        self.head = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, vocabulary))

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        x = self.characters(tokens) + self.positions.weight[: tokens.size(1)]
        return self.head(self.blocks(x))


def read_text(path: Path, encoding: str | None) -> str:
    """Without `encoding` it is UTF-8, or what a byte order mark says. Line ends become newlines."""
    try:
        data = path.read_bytes()
        marked = (name for mark, name in BYTE_ORDER_MARKS.items() if data.startswith(mark))
        text = data.decode(encoding or next(marked, "utf-8"))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path} is not {error.encoding} text (byte {error.start} is "
            f"{data[error.start]:#04x}); "
            "name its encoding, as in --encoding cp1252"
        ) from None
    except LookupError:
        raise InputError(f"there is no text encoding named {encoding!r}") from None
    if "\0" in text:
        raise InputError(f"{path} has NUL characters: it is binary, or needs --encoding utf-16-le")
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    text = unicodedata.normalize("NFC", text)  # an accented letter is one character
    if len(text) <= CONTEXT:
        raise InputError(
            f"{path} has {len(text)} characters, but at least {CONTEXT + 1} are needed"
        )
    return text


def train(run: Run, tokens: torch.Tensor, steps: int, batch_size: int) -> None:
    run.model.train()
    windows, losses = tokens.unfold(0, CONTEXT + 1, 1), []
    while run.progress < steps:
        run.progress += 1
        for group in run.optimizer.param_groups:
            group["lr"] = LEARNING_RATE * min(1, run.progress / WARM_UP_STEPS)
        batch = windows[torch.randint(len(windows), (batch_size,), generator=run.generator)]
        losses.append(run.step(batch[:, :-1], batch[:, 1:]))
        if run.progress % REPORT_EVERY == 0 or run.progress == steps:
            run.save()
            print(
                f"step {run.progress:4}/{steps}  loss {torch.stack(losses).mean():.4f}", flush=True
            )
            losses.clear()


def sample(run: Run, tokens: list[int], count: int) -> list[int]:
    run.model.eval()
    with torch.no_grad(), run.autocast():
        for _ in range(count):
            logits = run.model(torch.tensor([tokens[-CONTEXT:]], device=run.device))[0, -1]
            chances = (logits.float() / 0.8).softmax(0).cpu()
            tokens = [*tokens, int(torch.multinomial(chances, 1, generator=run.generator))]
    return tokens


def main() -> None:
    parser = argument_parser(__doc__, "gpt", batch_size=12)
    parser.add_argument("text", type=Path, help="the file to learn from")
    parser.add_argument("--encoding", help="of the file, if it is not UTF-8 and has no mark")
    parser.add_argument("--steps", type=positive, default=1000, help="to train up to")
    parser.add_argument("--prompt", help="how the sample starts, if not as the file does")
    parser.add_argument("--sample", type=positive, default=300, help="characters to write")
    options = parser.parse_args()

    text = read_text(options.text, options.encoding)
    alphabet = sorted(set(text))
    numbers = {character: number for number, character in enumerate(alphabet)}
    prompt = unicodedata.normalize("NFC", options.prompt or text[0])
    if unknown := sorted(set(prompt) - set(alphabet)):
        raise InputError(f"the prompt has characters that the text lacks: {unknown}")

    torch.manual_seed(options.seed)
    identity = f"{len(text)} characters, checksum {zlib.crc32(text.encode(errors='replace')):08x}"
    run = Run(GPT(len(alphabet)), LEARNING_RATE, options, identity)
    print(f"{identity}, {len(alphabet)} distinct; {options.dtype} on {run.device}")
    train(run, torch.tensor([numbers[c] for c in text]), options.steps, options.batch_size)
    written = sample(run, [numbers[c] for c in prompt], options.sample)
    print("".join(alphabet[number] for number in written))


if __name__ == "__main__":
    run_program(main)
