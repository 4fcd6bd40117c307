"""Serialization of arrays without pickle: a line such as `<f8 100 2`, then the values in row order."""

import zlib
from typing import Any

import numpy as np

from spotcheck.store.runfile import RunFile


def pack(array: np.ndarray) -> bytes:
    """Serialize an array as a header with its dtype and shape, followed by its values."""
    header = " ".join([array.dtype.str, *map(str, array.shape)])
    return f"{header}\n".encode() + array.tobytes()


def unpack(blob: bytes) -> np.ndarray:
    """Return the array that `pack` serialized."""
    end = blob.index(b"\n")
    dtype, *shape = blob[:end].decode().split()
    return np.frombuffer(blob, dtype, offset=end + 1).reshape([int(size) for size in shape]).copy()


def write_array(file: RunFile, name: str, array: np.ndarray | None) -> None:
    if array is not None:
        file.db.execute("INSERT INTO arrays VALUES (?, ?)", (name, pack(array)))


def read_array(file: RunFile, name: str) -> Any:
    """Return the stored array of this name, or None if there is none."""
    rows = file.query("SELECT value FROM arrays WHERE name = ?", (name,), fixed=True)
    return unpack(rows[0][0]) if rows else None


def pack_positions(positions: np.ndarray) -> bytes:
    """Serialize row positions as differences, which compress very well since positions mostly ascend."""
    return zlib.compress(pack(np.diff(positions, prepend=0).astype("<i4")), 1)


def unpack_positions(blob: bytes) -> np.ndarray:
    return np.cumsum(unpack(zlib.decompress(blob)), dtype=np.int32)
