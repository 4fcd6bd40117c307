"""The real runner in a thread of the test's own process, which saves starting Python three times."""

import os
import threading
import time

from spotcheck.api import serve
from spotcheck.execution.job import Failure
from spotcheck.execution.workbench import FoldCache


class InlinePool:
    capacity = 1

    def __init__(self, table, scratch, limits):
        self.bench, self.jobs = FoldCache(table, scratch), {}

    def submit(self, ticket, job, timeout):
        self.jobs[ticket] = job

    def collect(self, seconds):
        return [(ticket, self.run(self.jobs.pop(ticket))) for ticket in list(self.jobs)]

    def run(self, job):
        try:
            return job.run(self.bench)
        except Exception as error:
            return Failure.of(error)

    def cancel(self, ticket):
        del self.jobs[ticket]

    def close(self):
        self.jobs.clear()


class InlineRunner:
    pid, is_alive, last_words = os.getpid(), True, None
    threads = []
    ending = threading.Event()

    def hand_over(self, path, detach, began=None):
        arguments = (path, began or time.time(), [], self.ending.is_set)
        self.threads.append(threading.Thread(target=serve.serve, args=arguments, daemon=True))
        self.threads[-1].start()

    def dismiss(self):
        pass

    @classmethod
    def end_all(cls):
        cls.ending.set()
        while cls.threads:
            cls.threads.pop().join()
        cls.ending.clear()
