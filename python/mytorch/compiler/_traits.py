"""The operators that `compile` treats specially, and the call that tells the runtime of them."""

from typing import Any

from mytorch import _C

# As in csrc/ops/deferral/session.h.
FUSABLE, BARRIER, DISALLOWED, READS, ARRAY = 1, 2, 4, 8, 16

# They change how later operators run, or rely on earlier ones having been queued.
_BARRIERS = """
    set_default_dtype set_flush_denormal set_num_threads _set_switch _allow_onednn _set_observer
    select_stream query_stream wait_for_stream order_streams record_event order_after_event
    synchronize begin_capture end_capture replay_graph memory_statistics reset_statistics
"""

disallowed: set[str] = set()


def configure(default_cache: Any, fusable: frozenset[str], least_fused: int) -> None:
    traits = {
        **dict.fromkeys(fusable, FUSABLE),
        **dict.fromkeys(_BARRIERS.split(), BARRIER),
        **dict.fromkeys(("item", "tolist", "equal", "allclose", "is_nonzero"), READS),
        "numpy": ARRAY,
        **dict.fromkeys(disallowed, DISALLOWED),
    }
    _C._compile.configure_deferral(traits, default_cache, least_fused)
