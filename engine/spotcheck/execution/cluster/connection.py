"""Reaching a Dask scheduler, and making sure that its workers would give this machine's scores."""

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
    address: str

    @classmethod
    def at(cls, given: str) -> "DaskCluster":
        return cls(scheduler_address(given))

    def check_now(self) -> None:
        """Takes seconds, so keep it off a screen's thread."""

        async def connect_and_check() -> None:
            async with self.connect() as client:
                await self.check(client)

        with ThreadPoolExecutor(1) as thread:  # a notebook's own thread has an event loop already
            thread.submit(asyncio.run, connect_and_check()).result()

    @asynccontextmanager
    async def connect(self) -> AsyncIterator["Client"]:
        """TLS comes from Dask's own configuration. All traffic goes through the scheduler."""
        distributed = _import_dask()
        with _quiet():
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
        try:
            workers = await list_workers(client)
            found = await asyncio.gather(*(self.fault(client, worker) for worker in workers))
            scheduler_fault = await self._scheduler_fault(client)
        except OSError as error:
            raise self._unreachable(error) from error
        if not workers:
            raise SpotcheckError(
                f"The cluster at {self.address} has no workers. "
                f"Start one with `dask worker {self.address}`, or wait until yours have joined."
            )
        if faults := {worker: fault for worker, fault in zip(workers, found, strict=True) if fault}:
            address, fault = next(iter(faults.items()))
            others = f" {len(faults)} of the {len(workers)} workers differ." if len(faults) > 1 else ""
            raise SpotcheckError(
                f"The worker {address} {fault}.{others} "
                "Install the same versions everywhere, and start the workers again."
            )
        if scheduler_fault:
            raise SpotcheckError(
                f"The scheduler at {self.address} {scheduler_fault}. Start it in the workers' environment."
            )

    async def fault(self, client: "Client", worker: str) -> str | None:
        """What sets a worker apart from this machine: empty if nothing, None if it does not answer."""

        async def ask(*question: Any) -> Any:
            return (await asyncio.wait_for(client.run(*question, workers=[worker]), SECONDS_TO_ANSWER))[
                worker
            ]

        try:
            # The first two need no spotcheck there.
            python, dask = await ask(platform.python_version), await ask(version, "distributed")
            return _differences(self._here, _environment(python, dask, await ask(library_versions)))
        except OSError:
            return None
        except Exception as error:
            return _why_no_versions(error)

    @cached_property
    def _here(self) -> dict[str, str]:
        return _environment(platform.python_version(), version("distributed"), library_versions())

    async def _scheduler_fault(self, client: "Client") -> str:
        """It fits nothing, but it unpacks every task, and so imports spotcheck."""
        try:
            await asyncio.wait_for(client.run_on_scheduler(library_versions), SECONDS_TO_ANSWER)
        except OSError:
            raise
        except Exception as error:
            return _why_no_versions(error)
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
    async def ask() -> list[str]:
        return list(await asyncio.wait_for(client.nthreads(), SECONDS_TO_ANSWER))

    asked = asyncio.create_task(ask())
    try:
        while client.status == "running":  # Dask would go on trying a scheduler that it knows has gone
            if (await asyncio.wait([asked], timeout=0.1))[0]:
                return asked.result()
        raise ConnectionError("the connection closed")
    finally:
        asked.cancel()


def scheduler_address(given: str) -> str:
    """From an address or a scheduler file. Dask itself would wait for ever for a missing file."""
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
    """Dask wraps the telling error in several others."""
    while error.__cause__ is not None and not isinstance(error, TimeoutError):
        error = error.__cause__
    error = getattr(error, "real_error", None) or error
    if isinstance(error, TimeoutError):
        return "it gave no answer"
    return (getattr(error, "strerror", None) or str(error) or type(error).__name__).rstrip(".")


def _why_no_versions(error: Exception) -> str:
    if "ModuleNotFoundError" in repr(error):  # a worker's error comes through the scheduler as text
        return "lacks spotcheck (in a clone of it there: pip install '.[cluster]')"
    return f"could not name its libraries ({cause_of(error)})"


def _environment(python: str, dask: str, libraries: dict[str, str]) -> dict[str, str]:
    return {"Python": python.rpartition(".")[0], "distributed": dask, **libraries}


def _differences(here: dict[str, str], there: dict[str, str]) -> str:
    differences = [
        f"{name} {there[name]} ({own} here)" if name in there else f"no {name} ({own} here)"
        for name, own in here.items()
        if there.get(name) != own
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
def _quiet() -> Iterator[None]:
    """Dask logs tracebacks to the terminal."""
    logger = logging.getLogger("distributed")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)
