"""The groups that this process is in, and its rank in each."""

import operator
import warnings
from datetime import timedelta
from typing import Any

from ._process_group import ProcessGroup
from ._stores import Store

_pg_map: dict[ProcessGroup, tuple[str, Store | None]] = {}  # the default group comes first


class _HasWorld(type):
    @property
    def WORLD(cls) -> ProcessGroup | None:
        """The default group, or None."""
        return next(iter(_pg_map), None)


class group(metaclass=_HasWorld):
    """`group.WORLD` is the default group, or None."""


class GroupMember(metaclass=_HasWorld):
    """`WORLD` is the default group, or None."""

    NON_GROUP_MEMBER = -100  # what `new_group` gives the ranks that it leaves out


def is_initialized() -> bool:
    """Whether there is a default group."""
    return bool(_pg_map)


def _get_default_group() -> ProcessGroup:
    for default in _pg_map:
        return default
    raise ValueError(
        "Default process group has not been initialized, please make sure to call "
        "init_process_group."
    )


def _get_default_store() -> Store:
    return _get_default_group().get_group_store()


def _rank_not_in_group(group: Any) -> bool:
    return type(group) is int and group == GroupMember.NON_GROUP_MEMBER


def resolve(group: Any) -> ProcessGroup:
    if group is None:
        return _get_default_group()
    if _rank_not_in_group(group):
        raise ValueError("Invalid process group specified: this rank is not a member of it")
    if not isinstance(group, ProcessGroup):
        raise TypeError(f"group must be a ProcessGroup or None, not {type(group).__name__}")
    return group


def membership(name: str, group: Any) -> ProcessGroup | None:
    """The group to run an operation on. Ranks outside it skip the operation."""
    if not _rank_not_in_group(group):
        return resolve(group)
    warnings.warn(
        f"Running {name} on global rank {get_rank()} which does not belong to the given group.",
        stacklevel=3,
    )
    return None


def get_rank(group: Any = None) -> int:
    """This process's rank in the group, or -1 if it is not a member."""
    return -1 if _rank_not_in_group(group) else resolve(group).rank()


def get_world_size(group: Any = None) -> int:
    """The size of the group, or -1 if this process is not a member."""
    return -1 if _rank_not_in_group(group) else resolve(group).size()


def get_backend(group: Any = None) -> str:
    """The name that was asked for, so "gloo" though MPI does the work."""
    group = resolve(group)
    return group._get_backend_name() if group._backend == "undefined" else group._backend


def get_backend_config(group: Any = None) -> str:
    """The backend of each device, as in "cpu:gloo,cuda:nccl"."""
    return repr(resolve(group)._config)


def get_process_group_ranks(group: Any) -> list[int]:
    """The global ranks of the group's members, in its order."""
    return list(resolve(group)._ranks)


def get_group_rank(group: Any, global_rank: int) -> int:
    """Turns a global rank into a rank of the group."""
    ranks = resolve(group)._ranks
    if operator.index(global_rank) not in ranks:
        raise ValueError(f"Global rank {global_rank} is not part of the group of ranks {ranks}")
    return ranks.index(global_rank)


def get_global_rank(group: Any, group_rank: int) -> int:
    """Turns a rank of the group into a global rank."""
    ranks = resolve(group)._ranks
    if not 0 <= operator.index(group_rank) < len(ranks):
        raise ValueError(f"Group rank {group_rank} is not part of a group of size {len(ranks)}")
    return ranks[group_rank]


def peer_in(group: ProcessGroup, name: str, global_rank: Any, group_rank: Any) -> int:
    """The rank in the group, from one of a pair of arguments such as `src` and `group_src`."""
    if global_rank is not None and group_rank is not None:
        raise ValueError(f"Can't specify both {name} ({global_rank}) and group_{name}")
    if group_rank is not None:
        get_global_rank(group, group_rank)
        return operator.index(group_rank)
    if global_rank is None:
        raise ValueError(f"Must specify {name} or group_{name}")
    return get_group_rank(group, global_rank)


def _get_process_group_name(pg: ProcessGroup) -> str:
    return pg.group_name


def _set_pg_timeout(timeout: timedelta, group: Any = None) -> None:
    resolve(group).set_timeout(timeout)
