"""A plugin whose models misbehave."""

import ctypes
import os
import signal
import time
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.dummy import DummyClassifier

import spotcheck
from spotcheck.catalog.families import FAMILIES


class Troublesome(DummyClassifier):
    def __init__(self, trouble="none", seconds=0.0):
        super().__init__()
        self.trouble, self.seconds = trouble, seconds

    def fit(self, X, y):
        if self.trouble == "raises":
            raise ValueError("this model always refuses")
        if self.trouble == "crashes":
            os.kill(os.getpid(), signal.SIGSEGV)
        if self.trouble == "hangs":
            ctypes.PyDLL(None).sleep(3600)  # native code that holds the interpreter
        if self.trouble == "greedy":
            self.hoard_ = np.ones(70_000_000)
            time.sleep(3600)
        if self.trouble == "noisy":
            warnings.warn("mind the gap", stacklevel=1)
            os.write(2, b"chatter from native code\n")
        while self.trouble == "gated" and not Path(os.environ["GATE"]).exists():
            time.sleep(0.02)
        time.sleep(self.seconds)
        return super().fit(X, y)


for trouble in ("raises", "crashes", "hangs", "greedy", "noisy", "gated"):
    spotcheck.add_model(trouble, Troublesome(trouble))
FAMILIES["gated"] = replace(FAMILIES["gated"], prior=0.1)  # so that the other models of a run come first
spotcheck.add_model("slow", Troublesome(seconds=0.15))
