"""Textual's workers, with two additions: a refusal becomes a dialog, and no thread delays quitting."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from functools import wraps
from importlib import import_module
from typing import Any, ParamSpec, TypeVar

from textual import work
from textual.dom import DOMNode
from textual.message import Message
from textual.worker import Worker

from spotcheck.errors import Cancelled, SpotcheckError

Result = TypeVar("Result")
Parameters = ParamSpec("Parameters")

# Keys that are typed ahead wait for the workers of these groups, which must therefore open no dialog.
HOLDS_KEYS = "holds keys"
HOLDS_KEYS_BUT_MOVES = "holds keys but moves"
HOLDS_KEYS_BUT_ESCAPE = "holds keys but escape"
SHARED_GROUPS = ("default", HOLDS_KEYS, HOLDS_KEYS_BUT_MOVES, HOLDS_KEYS_BUT_ESCAPE)

# Two threads that import one large library at once can each be handed it half made.
_importing = threading.Lock()


class Refused(Message):
    """Something that the user asked for could not be done."""

    def __init__(self, error: SpotcheckError) -> None:
        super().__init__()
        self.error = error


def worker(
    group: str = "default",
) -> Callable[[Callable[Parameters, Coroutine[Any, Any, None]]], Callable[Parameters, Worker[None]]]:
    """In a group with a name of its own, a new call cancels the one before."""

    def decorate(method: Callable[..., Coroutine[Any, Any, None]]) -> Any:
        @wraps(method)
        async def guarded(node: DOMNode, *arguments: Any, **keywords: Any) -> None:
            try:
                await method(node, *arguments, **keywords)
            except SpotcheckError as error:
                node.app.post_message(Refused(error))
            except Cancelled:
                pass

        return work(group=group, exclusive=group not in SHARED_GROUPS, description=method.__name__)(guarded)

    return decorate


async def in_thread(
    function: Callable[Parameters, Result], *args: Parameters.args, **kwargs: Parameters.kwargs
) -> Result:
    """Unlike a worker's own thread, this one never holds up the app's exit."""
    future: Future[Result] = Future()

    def call() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(function(*args, **kwargs))
            except Exception as error:
                future.set_exception(error)

    threading.Thread(target=call, daemon=True).start()
    return await asyncio.wrap_future(future)


async def preload(*modules: str) -> None:
    """Import slow modules off the app's thread, so that an import statement then finds them at once."""

    def load() -> None:
        with _importing:
            for module in modules:
                import_module(module)

    await in_thread(load)


async def start_runner() -> None:
    """Start a runner ahead of need, so that its libraries are loaded by then."""
    from spotcheck.api import launch

    with suppress(SpotcheckError):  # the work that needs it will say why
        await in_thread(launch.warm_up)
