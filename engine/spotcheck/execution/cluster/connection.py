"""The connection to a Dask scheduler, and the check that its workers have this machine's versions."""

import asyncio
import json
import logging
import os
import platform
import warnings
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spotcheck.catalog.library import library_versions
from spotcheck.errors import SpotcheckError
from spotcheck.system.installation import pip_command

if TYPE_CHECKING:
    from distributed import Client

SECONDS_TO_CONNECT = 5.0
SECONDS_TO_ANSWER = 30.0
SECONDS_TO_LEAVE = 2.0
DASK = "distributed>=2025.1"
HIGHEST_PORT = 65535


@dataclass(frozen=True)
class DaskCluster:
    """The address of a Dask scheduler, with the means to connect to it and check its workers."""

    address: str

    @classmethod
    def at(cls, given: str) -> "DaskCluster":
        """Return the cluster at an address, or at the one in a scheduler file."""
        return cls(scheduler_address(given))

    def check_blocking(self) -> None:
        """Connect and run `check`. This blocks for seconds, so keep it off a screen's thread."""

        async def connect_and_check() -> None:
            async with self.connect() as client:
                await self.check(client)

        with ThreadPoolExecutor(1) as thread:  # a notebook's own thread has an event loop already
            thread.submit(asyncio.run, connect_and_check()).result()

    @asynccontextmanager
    async def connect(self) -> AsyncIterator["Client"]:
        """Open an asynchronous client, whose traffic all goes through the scheduler.

        TLS comes from Dask's own configuration.
        """
        distributed = _import_dask()
        with _silence_dask():
            client = None
            try:
                try:
                    client = distributed.Client(
                        self.address,
                        asynchronous=True,
                        name="spotcheck",
                        timeout=SECONDS_TO_CONNECT,
                        set_as_default=False,
                        direct_to_workers=False,
                    )
                    await asyncio.wait_for(client, 2 * SECONDS_TO_CONNECT)
                except Exception as error:
                    raise self._unreachable(error) from error
                yield client
            finally:
                if client is not None:
                    with suppress(Exception):
                        await asyncio.wait_for(client.close(), SECONDS_TO_LEAVE)

    async def check(self, client: "Client") -> None:
        """Raise unless the cluster has workers, and they would give the same scores as this machine."""
        try:
            workers = await list_workers(client)
            results = await asyncio.gather(*(self.version_mismatch(client, worker) for worker in workers))
            scheduler_problem = await self._scheduler_problem(client)
        except OSError as error:
            raise self._unreachable(error) from error
        if not workers:
            raise SpotcheckError(
                f"The cluster at {self.address} has no workers. "
                f"Start one with `dask worker {self.address}`, or wait until yours have joined."
            )
        if diffs := {worker: diff for worker, diff in zip(workers, results, strict=True) if diff}:
            address, diff = next(iter(diffs.items()))
            others = f" {len(diffs)} of the {len(workers)} workers differ." if len(diffs) > 1 else ""
            raise SpotcheckError(
                f"The worker {address} {diff}.{others} "
                "Install the same versions everywhere, and start the workers again."
            )
        if scheduler_problem:
            raise SpotcheckError(
                f"The scheduler at {self.address} {scheduler_problem}. Start it in the workers' environment."
            )

    async def version_mismatch(self, client: "Client", worker: str) -> str | None:
        """Return how a worker's versions differ from ours: empty if they match, None without a reply."""

        async def ask(*call: Any) -> Any:
            replies = await asyncio.wait_for(client.run(*call, workers=[worker]), SECONDS_TO_ANSWER)
            return replies[worker]

        try:
            # The first two need no spotcheck there.
            python, dask = await ask(platform.python_version), await ask(version, "distributed")
            return _differences(self._local_versions, _environment(python, dask, await ask(library_versions)))
        except OSError:
            return None
        except Exception as error:
            return _version_error(error)

    @cached_property
    def _local_versions(self) -> dict[str, str]:
        return _environment(platform.python_version(), version("distributed"), library_versions())

    async def _scheduler_problem(self, client: "Client") -> str:
        """Return why the scheduler cannot import spotcheck, or "". It must do so to unpack the tasks."""
        try:
            await asyncio.wait_for(client.run_on_scheduler(library_versions), SECONDS_TO_ANSWER)
        except OSError:
            raise
        except Exception as error:
            return _version_error(error)
        return ""

    def _unreachable(self, error: BaseException) -> SpotcheckError:
        if self.address.startswith("tls://"):
            advice = "and that Dask's TLS settings here (ca-file, client cert and key) are the cluster's"
        else:
            advice = "and that the address is the one that it printed (tls://… if it uses TLS)"
        return SpotcheckError(
            f"Cannot reach a Dask scheduler at {self.address}: {cause_of(error)}. "
            f"Check that it is running, {advice}."
        )


async def list_workers(client: "Client") -> list[str]:
    """Return the addresses of the cluster's workers, or raise `OSError` if the scheduler is gone."""

    async def ask() -> list[str]:
        return list(await asyncio.wait_for(client.nthreads(), SECONDS_TO_ANSWER))

    request = asyncio.create_task(ask())
    try:
        while client.status == "running":  # Dask would go on trying a scheduler that it knows has gone
            if (await asyncio.wait([request], timeout=0.1))[0]:
                return request.result()
        raise ConnectionError("the connection closed")
    finally:
        request.cancel()


def scheduler_address(given: str) -> str:
    """Validate an address, or read one from a scheduler file. Dask would wait for ever for a missing file."""
    given = given.strip()
    path = Path(os.path.expanduser(given))
    host, _, port = given.rstrip("/").rpartition(":")
    if host and port.isdecimal():
        if not 0 < int(port) <= HIGHEST_PORT:  # the system would wrap it round to someone else's
            raise SpotcheckError(f"The port in --cluster {given} must be from 1 to {HIGHEST_PORT}.")
        return given.rstrip("/")
    try:
        return str(json.loads(path.read_bytes())["address"])
    except FileNotFoundError:
        raise SpotcheckError(
            f"--cluster needs an address with its port, such as tcp://node1:8786, or a scheduler file. "
            f"There is no file {given}."
        ) from None
    except OSError as error:
        raise SpotcheckError(f"Cannot read the scheduler file {given}: {error.strerror}.") from error
    except (ValueError, KeyError, TypeError) as error:
        raise SpotcheckError(
            f"{given} is not a scheduler file. `dask scheduler --scheduler-file FILE` writes one."
        ) from error


def cause_of(error: BaseException) -> str:
    """Return the message of the root cause, which Dask wraps in several other errors."""
    while error.__cause__ is not None and not isinstance(error, TimeoutError):
        error = error.__cause__
    error = getattr(error, "real_error", None) or error
    if isinstance(error, TimeoutError):
        return "it gave no answer"
    return (getattr(error, "strerror", None) or str(error) or type(error).__name__).rstrip(".")


def _version_error(error: Exception) -> str:
    if "ModuleNotFoundError" in repr(error):  # a worker's error comes through the scheduler as text
        return "lacks spotcheck (in a clone of it there: pip install '.[cluster]')"
    return f"could not name its libraries ({cause_of(error)})"


def _environment(python: str, dask: str, libraries: dict[str, str]) -> dict[str, str]:
    return {"Python": python.rpartition(".")[0], "distributed": dask, **libraries}


def _differences(local: dict[str, str], remote: dict[str, str]) -> str:
    differences = [
        f"{name} {remote[name]} ({ours} here)" if name in remote else f"no {name} ({ours} here)"
        for name, ours in local.items()
        if remote.get(name) != ours
    ]
    return f"has {', '.join(differences)}" if differences else ""


def _import_dask() -> Any:
    try:
        import distributed
    except ImportError as error:
        raise SpotcheckError(
            f"--cluster needs Dask. Install it with: {pip_command('install', DASK)}"
        ) from error
    # Its table of versions would land on the screen, beside our own message.
    warnings.filterwarnings("ignore", category=distributed.versions.VersionMismatchWarning)
    return distributed


@contextmanager
def _silence_dask() -> Iterator[None]:
    """Silence Dask's logger, which prints tracebacks on the terminal."""
    logger = logging.getLogger("distributed")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)
