"""Makes the name `torch` mean mytorch."""

import os
import sys

import mytorch

# It holds a `torch.py` for child processes, and the metadata of a distribution named torch.
_FOLDER = os.path.join(os.path.dirname(__file__), "path")
# PyTorch's other top-level packages.
_SIBLINGS = ("functorch", "torchgen")
VERSION = "2.13.0+mytorch"


def install_as_torch() -> None:
    """From now on `import torch` gives mytorch, in this process and in its children.

    Call it before anything imports torch. It cannot be undone, and a second call changes nothing.
    """
    present = sys.modules.get("torch")
    if present is mytorch:
        return
    if present is not None:
        raise RuntimeError(
            f"install_as_torch: PyTorch is already imported ({present!r}), and the two cannot "
            "share its name. Restart Python and call this before anything imports torch, or run "
            "the program with `python -m mytorch`."
        )
    from mytorch import _placeholders, version
    from mytorch.torch_version import TorchVersion

    from . import _importing

    mytorch.__version__ = version.__version__ = TorchVersion(VERSION)
    _placeholders.add_to_extension()
    sys.modules.update(dict.fromkeys(_SIBLINGS))  # type: ignore[arg-type]
    _importing.start()
    if _FOLDER not in sys.path:
        sys.path.insert(0, _FOLDER)
    inherited = os.environ.get("PYTHONPATH")
    if _FOLDER not in (inherited or "").split(os.pathsep):
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, (_FOLDER, inherited)))
