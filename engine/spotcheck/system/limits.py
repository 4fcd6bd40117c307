"""The memory, cores and open files available to this process, under a container, Slurm or systemd too."""

import math
import resource
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

GROUPS, ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
MEMORY_LIMITS = ("memory.max", "memory.high", "memory.limit_in_bytes")
# The keys of memory.stat that count as used. The file cache does not, since it is reclaimable.
USED_IN_V1, USED_IN_V2 = ("total_rss", "total_shmem"), ("anon", "shmem")
MIN_SHARE_FREE = 0.1
MAX_OPEN_FILES = 65536


def free_memory() -> int:
    """Return the available memory in bytes, within the limits of every enclosing cgroup."""
    free = [psutil.virtual_memory().available]
    for folder in _cgroups("memory"):
        words = _words(folder / "memory.stat")
        stat = dict(zip(words[::2], words[1::2], strict=False))
        used = sum(int(stat.get(key, 0)) for key in (USED_IN_V2 if "anon" in stat else USED_IN_V1))
        limits = (int(word) for name in MEMORY_LIMITS for word in _words(folder / name) if word.isdigit())
        free += [max(limit - used, int(MIN_SHARE_FREE * limit)) for limit in limits]
    return min(free)


def usable_cores() -> int:
    """Return the number of cores that CPU affinity and the cgroup quotas allow."""
    from joblib import cpu_count  # knows CPU affinity, but only the outermost cgroup

    cores = [cpu_count()]
    for folder in _cgroups("cpu"):
        match _words(folder / "cpu.max", folder / "cpu.cfs_quota_us", folder / "cpu.cfs_period_us"):
            case [quota, period] if quota.isdigit():
                cores.append(math.ceil(int(quota) / int(period)))
    return min(cores)


def max_open_files() -> int:
    """Return the limit on open files that `allow_open_files` sets."""
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    return MAX_OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, MAX_OPEN_FILES)


def allow_open_files() -> None:
    """Raise this process's soft limit on open files, if the system permits it."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, max_open_files()), hard))


def _cgroups(controller: str) -> Iterator[Path]:
    """Yield the folder of this process's cgroup, and of each one that it is nested in."""
    for line in GROUPS.read_text().splitlines() if GROUPS.exists() else ():
        _, controllers, group = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            root, path = ROOT / controller if controllers else ROOT, Path(group.lstrip("/"))
            yield from (root / folder for folder in (path, *path.parents))


def _words(*files: Path) -> list[str]:
    words = []
    for file in files:
        with suppress(OSError):
            words += file.read_text().split()
    return words
