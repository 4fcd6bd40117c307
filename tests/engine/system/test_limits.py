from types import SimpleNamespace

import pytest

from spotcheck.execution.pool import local_limits
from spotcheck.options import Options
from spotcheck.system import limits

GB = 10**9


@pytest.fixture
def cgroups(tmp_path, monkeypatch):
    """A machine with 64 cores and 500 GB free."""
    monkeypatch.setattr("joblib.cpu_count", lambda: 64)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=500 * GB))
    monkeypatch.setattr(limits, "GROUPS", tmp_path / "groups")
    monkeypatch.setattr(limits, "ROOT", tmp_path)

    def lay_out(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    return lay_out


SLURM_V2 = {
    "groups": "0::/slurm/job_7/step_0/task_0",
    "slurm/job_7/step_0/task_0/cpu.max": "max 100000",
    "slurm/job_7/step_0/task_0/memory.max": "max",
    "slurm/job_7/cpu.max": "250000 100000",
    "slurm/job_7/memory.max": 8 * GB,
    "slurm/job_7/memory.stat": f"anon {2 * GB}\nfile {5 * GB}\nshmem 0",
}
SYSTEMD_V2 = {
    "groups": "0::/user.slice/user-1000.slice/session-3.scope",
    "user.slice/cpu.max": "800000 100000",
    "user.slice/user-1000.slice/cpu.max": "150000 50000",
    "user.slice/user-1000.slice/memory.high": 6 * GB,
}
SLURM_V1 = {
    "groups": "5:cpuset:/other\n4:memory:/slurm/job_7/step_0\n3:cpu,cpuacct:/slurm/job_7/step_0\n0::/",
    "cpu/slurm/job_7/step_0/cpu.cfs_quota_us": -1,
    "cpu/slurm/job_7/step_0/cpu.cfs_period_us": 100000,
    "cpu/slurm/job_7/cpu.cfs_quota_us": 300000,
    "cpu/slurm/job_7/cpu.cfs_period_us": 100000,
    "memory/slurm/job_7/step_0/memory.limit_in_bytes": 9223372036854771712,
    "memory/slurm/job_7/memory.limit_in_bytes": 7 * GB,
    "memory/slurm/job_7/memory.stat": f"rss 0\ntotal_cache {5 * GB}\ntotal_rss {GB}",
}


@pytest.mark.parametrize("files", [SLURM_V2, SYSTEMD_V2, SLURM_V1])
def test_the_tightest_of_nested_cgroups_sets_the_cores_and_the_free_memory(files, cgroups):
    cgroups(files)
    assert (limits.usable_cores(), limits.free_memory()) == (3, 6 * GB)
    found = local_limits(Options(), 0)
    assert (found.workers, found.worker_bytes) == (3, pytest.approx(1.6 * GB))


def test_workers_stay_within_the_limit_of_open_files(cgroups, monkeypatch):
    monkeypatch.setattr("resource.getrlimit", lambda _: (100, 100_000))
    assert local_limits(Options(), 0).workers == 64
    monkeypatch.setattr("resource.getrlimit", lambda _: (100, 256))
    assert local_limits(Options(), 0).workers == 18
