"""References to values that stay with one worker."""

import functools
import math
from collections.abc import Callable
from typing import Any, Generic, NoReturn, TypeVar

from mytorch.futures import Future

from ._agent import Agent, WorkerInfo, current, forward, invoke
from ._owned import Claim, Key
from ._wire import Reference
from .constants import UNSET_RPC_TIMEOUT
from .functions import async_execution

T = TypeVar("T")


class RRef(Reference, Generic[T]):
    """A reference that can be passed in calls. The value lives until no worker refers to it."""

    _claim: Claim | None = None
    _creation: Future[Any] | None = None  # the call that makes the value, where it was made
    _type: type | None = None

    def __init__(self, value: T, type_hint: Any = None) -> None:
        agent = current()
        self._begin(agent, agent.rank)
        self._value.set_result(value)

    def _begin(self, agent: Agent, owner: int) -> None:
        key = agent.new_key()
        self._attach(agent, owner, key, (agent.rank, key))
        agent.count(owner, key, (agent.rank, key), 1)

    def _attach(self, agent: Agent, owner: int, key: Key, claim: Claim) -> None:
        self._agent, self._owner, self._key, self._claim = agent, owner, key, claim
        if self.is_owner():
            self._value: Future[T] = agent.owned.value(key)

    def _pass_to(self, agent: Agent, rank: int) -> tuple[int, Key, Claim]:
        if agent is not self._agent:
            raise RuntimeError("this RRef was made before RPC was last shut down")
        claim = rank, agent.new_key()
        agent.count(self._owner, self._key, claim, 1)
        return self._owner, self._key, claim

    def __del__(self) -> None:
        if self._claim is not None:
            self._agent.released.put((self._owner, self._key, self._claim))

    def is_owner(self) -> bool:
        """Whether the value is with this worker."""
        return self._owner == self._agent.rank

    def owner(self) -> WorkerInfo:
        """The worker that has the value."""
        return self._agent.workers[self._owner]

    def owner_name(self) -> str:
        """The name of the worker that has the value."""
        return self.owner().name

    def confirmed_by_owner(self) -> bool:
        """False while the `remote` call that returned it is unanswered."""
        return self.is_owner() or self._creation is None or self._creation.done()

    def local_value(self) -> T:
        """The value itself, once it is there. Only its owner may ask."""
        if not self.is_owner():
            user = self._agent.workers[self._agent.rank]
            raise RuntimeError(
                f"For {self}, can't call localValue() on user {user}. "
                f"Call it on owner {self.owner()}, or call to_here()"
            )
        return self._value.wait()

    def to_here(self, timeout: float = UNSET_RPC_TIMEOUT) -> T:
        """A copy of the value, or on its owner the value itself."""
        seconds = self._agent.seconds(timeout)
        pending = self._value if self.is_owner() else self._creation
        if pending is not None:
            if not pending._block(None if seconds == math.inf else seconds):
                raise RuntimeError(
                    f"RPC ran for more than set timeout ({seconds * 1000:.0f} ms): "
                    f"{self.owner_name()} has not made the value of {self} yet"
                )
            pending.wait()
        if self.is_owner():
            return self._value.value()
        fetched: T = self._agent.call(self._owner, _fetch, (self,), None, timeout).wait()
        return fetched

    def rpc_sync(self, timeout: float = UNSET_RPC_TIMEOUT) -> Any:
        """An object whose methods run those of the value on its owner, and return the result."""
        return _Proxy(self, lambda to, f, args: self._agent.call(to, f, args, None, timeout).wait())

    def rpc_async(self, timeout: float = UNSET_RPC_TIMEOUT) -> Any:
        """As `rpc_sync`, but the methods return a Future."""
        return _Proxy(self, lambda to, f, args: self._agent.call(to, f, args, None, timeout))

    def remote(self, timeout: float = UNSET_RPC_TIMEOUT) -> Any:
        """As `rpc_sync`, but the methods return an RRef."""
        return _Proxy(self, lambda *call: create(self._agent, *call, None, timeout))

    def backward(self, dist_autograd_ctx_id: int = -1, retain_graph: bool = False) -> None:
        """Runs backward from the value, a scalar: in a context, or else on its owner alone."""
        if dist_autograd_ctx_id != -1:
            arguments = (self, dist_autograd_ctx_id, retain_graph)
            self._agent.call(self._owner, _backward, arguments, None, UNSET_RPC_TIMEOUT).wait()
        elif self.is_owner():
            loss: Any = self.local_value()
            loss.backward(retain_graph=retain_graph)
        else:
            raise RuntimeError("User RRefs require 'dist_autograd_ctx_id' to be specified")

    def _get_type(self, timeout: float = UNSET_RPC_TIMEOUT) -> Any:
        if self._type is None:
            self._type = self._agent.call(self._owner, _type_of, (self,), None, timeout).wait()
        return self._type

    def __reduce__(self) -> NoReturn:
        raise RuntimeError("Can not pickle rref in python pickler: an RRef travels only in RPC")

    def __repr__(self) -> str:
        name = f"GloballyUniqueId(created_on={self._key[0]}, local_id={self._key[1]})"
        return f"OwnerRRef({name})" if self.is_owner() else f"UserRRef(RRefId = {name})"


PyRRef = RRef


class _Proxy:
    def __init__(self, reference: RRef[Any], send: Callable[..., Any]) -> None:
        self.__reference, self.__send = reference, send

    def __getattr__(self, name: str) -> Callable[..., Any]:
        reference, send = self.__reference, self.__send

        def method(*args: Any, **kwargs: Any) -> Any:
            return send(reference.owner(), _call_method, (reference, name, args, kwargs))

        return method


def adopt(agent: Agent, owner: int, key: Key, claim: Claim) -> RRef[Any]:
    """An RRef that has arrived in a message."""
    reference: RRef[Any] = RRef.__new__(RRef)
    reference._attach(agent, owner, key, claim)
    return reference


def create(agent: Agent, to: Any, *call: Any) -> RRef[Any]:
    """`call` is the function, its args and kwargs, and the timeout."""
    reference: RRef[Any] = RRef.__new__(RRef)
    reference._begin(agent, agent.find(to).id)
    function, args, kwargs, timeout = call
    reference._creation = agent.call(to, function, args, kwargs, timeout, into=reference)
    return reference


def _backward(reference: RRef[Any], context_id: int, retain_graph: bool) -> None:
    from ..autograd import backward

    backward(context_id, [reference.local_value()], retain_graph)


# These run on the owner too. None of them takes up a thread while the value is being made.


@async_execution
def _fetch(reference: RRef[Any]) -> Future[Any]:
    return reference._value


def _once_made(reference: RRef[Any], use: Callable[[Any], Future[Any]]) -> Future[Any]:
    agent, value = reference._agent, reference._value
    if value.done():
        return use(value.wait())
    outcome: Future[Any] = Future(devices=agent.devices)
    later = async_execution(functools.partial(_once_made, reference, use))

    def proceed() -> None:
        forward(invoke(later, (), {}, agent.devices), outcome)

    value.add_done_callback(lambda _: agent.servers.submit(proceed))
    return outcome


@async_execution
def _call_method(reference: RRef[Any], name: str, args: Any, kwargs: Any) -> Future[Any]:
    devices = reference._agent.devices
    return _once_made(reference, lambda value: invoke(getattr(value, name), args, kwargs, devices))


@async_execution
def _type_of(reference: RRef[Any]) -> Future[Any]:
    return _once_made(reference, lambda value: invoke(type, (value,), {}, []))
