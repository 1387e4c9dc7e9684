"""What the examples share: their options, a mixed-precision step, and checkpoints."""

import argparse
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import mytorch as torch
from mytorch import nn


class InputError(Exception):
    """A problem with a file or an option, which is shown as one line."""


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def argument_parser(description: str | None, name: str, batch_size: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("--device", default="cuda" if torch.cuda.is_available() else "cpu", help="where to train")
    add(
        "--dtype", default="float16", choices=["float16", "bfloat16", "float32"], help="of autocast"
    )
    add("--batch-size", type=positive, default=batch_size, help="samples in a step")
    add("--seed", type=int, default=0, help="of every random number")
    add("--checkpoint", type=Path, default=Path(f"runs/{name}.pt"), help="file to keep the run in")
    add("--resume", action="store_true", help="continue from the checkpoint, bit for bit")
    return parser


class Run:
    """Everything that training changes, so that saving it all lets a run continue exactly."""

    def __init__(self, model: nn.Module, lr: float, options: argparse.Namespace, data: Any) -> None:
        """`data` describes the training data. A checkpoint of other data is refused."""
        self.device = _usable_device(options.device)
        self.dtype = getattr(torch, options.dtype)
        self.model = model.to(self.device)
        self.optimizer = torch.optim.AdamW(model.parameters(), lr=lr)
        self.scaler = torch.amp.GradScaler(
            self.device.type, enabled=self.dtype is not torch.float32
        )
        self.generator = torch.Generator().manual_seed(options.seed)  # picks the batches
        self.progress = 0
        self._path = options.checkpoint
        self._settings = {
            name: getattr(options, name) for name in ("dtype", "batch_size", "seed")
        } | {"data": data}
        if options.resume:
            self._load()

    def autocast(self) -> torch.amp.autocast:
        return torch.amp.autocast(
            self.device.type, self.dtype, enabled=self.dtype is not torch.float32
        )

    def step(self, inputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        self.optimizer.zero_grad()
        with self.autocast():
            logits = self.model(inputs.to(self.device))
            loss = nn.functional.cross_entropy(
                logits.flatten(0, -2), targets.to(self.device).flatten()
            )
        self.scaler.scale(loss).backward()
        self.scaler.unscale_(self.optimizer)
        nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
        self.scaler.step(self.optimizer)
        self.scaler.update()
        return loss.detach()

    def _parts(self) -> dict[str, Any]:
        return {"model": self.model, "optimizer": self.optimizer, "scaler": self.scaler}

    def _device_random(self) -> Any:
        """The module that has the generator which dropout draws from."""
        return torch if self.device.type == "cpu" else getattr(torch, self.device.type)

    def save(self) -> None:
        state = {name: part.state_dict() for name, part in self._parts().items()}
        state |= {
            "generator": self.generator.get_state(),
            "rng": self._device_random().get_rng_state(),
        }
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            torch.save(state | {"progress": self.progress, "settings": self._settings}, self._path)
        except OSError as error:
            raise InputError(f"cannot write {self._path}: {error.strerror}") from None

    def _load(self) -> None:
        try:
            state = torch.load(self._path, map_location="cpu")
            for name, value in self._settings.items():
                if (earlier := state["settings"][name]) != value:
                    raise InputError(
                        f"{self._path} was trained with {name} {earlier!r}, not {value!r}"
                    )
            for name, part in self._parts().items():
                part.load_state_dict(state[name])
            self.generator.set_state(state["generator"])
            self._device_random().set_rng_state(state["rng"])
            self.progress = state["progress"]
        except (KeyError, TypeError, IndexError):
            raise InputError(f"{self._path} is not a checkpoint of this program") from None
        except (OSError, EOFError, RuntimeError, pickle.UnpicklingError) as error:
            raise InputError(f"cannot resume from {self._path}: {error}") from None


def _usable_device(name: str) -> torch.device:
    try:
        return torch.tensor(torch.zeros(1, device=name).tolist(), device=name).device
    except RuntimeError as error:
        raise InputError(f"cannot train on {name!r}: {error}") from None


def run_program(main: Callable[[], None]) -> None:
    try:
        main()
    except InputError as error:
        sys.exit(f"error: {' '.join(str(error).split())}")
    except KeyboardInterrupt:
        sys.exit("interrupted; --resume continues from the last checkpoint")
