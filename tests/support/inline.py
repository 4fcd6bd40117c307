"""The real runner in a thread of the test's own process, which saves starting Python three times."""

import os
import threading
import time
from dataclasses import replace

from spotcheck.fitting.cache import FoldCache
from spotcheck.fitting.jobs import Failure
from spotcheck.runner import serve


def is_gated(job):
    """Such a job is held back, so that the runner goes on answering requests."""
    families = [recipe.family for recipe in getattr(job, "recipes", ())]
    return "gated" in families and not os.path.exists(os.environ["GATE"])


class InlinePool:
    capacity, cores = 1, 0

    def __init__(self, table, scratch, limits):
        self.cache, self.jobs = FoldCache(table, scratch), {}

    def submit(self, ticket, job, timeout):
        self.jobs[ticket] = job

    def collect(self, seconds):
        ready = [ticket for ticket, job in self.jobs.items() if not is_gated(job)]
        if not ready:
            time.sleep(seconds / 5)
        return [(ticket, self.run(self.jobs.pop(ticket))) for ticket in ready]

    def run(self, job):
        try:
            return job.run(self.cache)
        except Exception as error:
            return Failure.of(error)

    def cancel(self, ticket):
        del self.jobs[ticket]

    def close(self):
        self.jobs.clear()


class InlineRunner:
    pid, output, error = os.getpid(), None, None
    threads = []
    ending = threading.Event()

    def __init__(self):
        self.has_ended, self.is_closed = threading.Event(), False

    def send(self, task):
        self.threads.append(threading.Thread(target=self.serve, args=(task,), daemon=True))
        self.threads[-1].start()

    def serve(self, task):
        try:
            self.output = serve.serve(
                replace(task, plugins={}),
                lambda is_detached: self.ending.is_set() or (self.is_closed and not is_detached),
            )
        except Exception:
            if not self.is_closed:
                raise
        finally:
            self.has_ended.set()

    def close(self):
        self.is_closed = True

    @classmethod
    def end_all(cls):
        cls.ending.set()
        while cls.threads:
            cls.threads.pop().join()
        cls.ending.clear()
