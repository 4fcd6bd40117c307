"""Arrays as bytes, with no pickle: a line such as `<f8 100 2`, then the values in row order."""

import zlib

import numpy as np


def pack(array: np.ndarray) -> bytes:
    header = " ".join([array.dtype.str, *map(str, array.shape)])
    return f"{header}\n".encode() + array.tobytes()


def unpack(blob: bytes) -> np.ndarray:
    end = blob.index(b"\n")
    dtype, *shape = blob[:end].decode().split()
    return np.frombuffer(blob, dtype, offset=end + 1).reshape([int(size) for size in shape]).copy()


def pack_positions(positions: np.ndarray) -> bytes:
    """Row positions mostly ascend, so their differences compress to almost nothing."""
    return zlib.compress(pack(np.diff(positions, prepend=0).astype("<i4")), 1)


def unpack_positions(blob: bytes) -> np.ndarray:
    return np.cumsum(unpack(zlib.decompress(blob)), dtype=np.int32)
