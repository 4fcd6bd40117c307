"""Mangled files must give a table or a clear error: python -m benchmarks.fuzz [SECONDS] [SEED]

Each input is read as a table to learn from, as a preview and as a table to predict, in a process with a cap
on memory and with a cap on time for each input. One that fails is saved, and the exit code is then 1.
"""

import io
import random
import re
import resource
import signal
import sys
import tempfile
import time
import traceback
import warnings
import zipfile
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pandas as pd

from spotcheck.data.combine import append_rows, read_test
from spotcheck.data.inputs import inputs_for
from spotcheck.data.kinds import describe_columns
from spotcheck.data.read import preview_table, read_table
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options
from tests.support.sources import SOURCES

BINARY = ("parquet", "feather", "stata", "spss", "sas", "duckdb")

MAX_SECONDS_FOR_ONE, MAX_BYTES = 10, 3 * 2**30
HEADER = "id,city,amount,day,took,share,y\n"
BODY = "".join(
    f'{n},{["Oslo", "None", "Total"][n % 3]},"{n * 1234.5:,}",{n + 12}/03/68,1:0{n % 9}:03,{n * 7}%,{n % 2}\n'
    for n in range(1, 13)
)
SEEDS = {
    ".csv": (HEADER + BODY).encode(),
    ".data": (HEADER + BODY.replace('"', "")).replace(",", "  ").encode(),
    ".arff": b"""@relation r
@attribute 'the day' date "dd/MM/yy HH:mm"
@attribute city {Oslo, 'New York'}
@attribute amount numeric
@attribute note string
@data
'13/03/68 10:00',Oslo,1.5,'a, \\'b'
{1 'New York', 2 7, 3 x}
?,?,?,?
""",
    ".jsonl": b'{"id": 1, "a": {"b": 1.5}, "day": "2024-01-31T10:00+02:00"}\n{"id": 2, "a": {"b": "1,5"}}\n'
    * 3,
}
PIECES = [
    *(piece.encode() for piece in ",;\t| \n\n\r\"'#%\\{}[]():/-+.@?0"),
    *(
        word.encode()
        for word in ("NA", "Total", "Average", "é", "中", "−", "²", "٣", "1,234", "1.10", "<3", "2.1M")
    ),
    *(
        word.encode()
        for word in ("1e999", "inf", "-999", "14:30", " kg", "$", "29/02/00", "20240131", "+25:99")
    ),
    *(b"\x00", b"\xff", b"\xef\xbb\xbf", b"9" * 30, b"sep=;\n", b"@data\n", b"@attribute "),
]


def mutated(content: bytes, chance: random.Random) -> bytes:
    if chance.random() < 0.6:  # most changes to the layout end in a refusal before any cell is converted
        return with_other_cells(content, chance)
    for _ in range(chance.randint(1, 6)):
        at, length, piece = chance.randint(0, len(content)), chance.randint(1, 40), chance.choice(PIECES)
        content = chance.choice(
            [
                content[:at] + piece + content[at:],
                content[:at] + piece + content[at + length // 8 :],
                content[:at] + content[at + length :],
                content[:at] + content[at : at + length] * chance.choice([2, 3, 200]) + content[at:],
                content[:at] + piece * chance.choice([2, 50, 5000]) + content[at:],
                content.replace(content[at : at + 1 + length // 20] or b",", piece)[:200_000],
                content[:at],
            ]
        )
    return content


def with_other_cells(content: bytes, chance: random.Random) -> bytes:
    """Some words, or all the numbers of one length, become others."""
    pieces = [piece for piece in PIECES if not set(piece) & set(b',"\n\r\xff<')]
    length, share = chance.randint(1, 8), chance.choice([0.02, 0.2, 1])

    def change(found: re.Match[bytes]) -> bytes:
        if chance.random() > share or (share == 1 and len(found[0]) != length):
            return found[0]
        piece = ending if chance.random() < 0.7 else chance.choice(pieces)
        return [piece, found[0] + piece, piece + found[0], b""][way if chance.random() < 0.8 else 0]

    ending, way = chance.choice(pieces), chance.randrange(4)
    return re.sub(rb"(?<=[,\n >])[\w:/%.]+(?=[,\n <])", change, content)


def workbook(chance: random.Random | None = None) -> bytes:
    plain, changed = io.BytesIO(), io.BytesIO()
    with pd.ExcelWriter(plain) as writer:
        pd.read_csv(io.BytesIO(SEEDS[".csv"])).to_excel(writer, index=False)
        writer.sheets["Sheet1"].merge_cells("B2:B4")
    with zipfile.ZipFile(plain) as source, zipfile.ZipFile(changed, "w") as target:
        for name in source.namelist():
            is_mangled = chance and ("sheet1" in name or chance.random() < 0.05)
            target.writestr(name, mutated(source.read(name), chance) if is_mangled else source.read(name))
    return changed.getvalue()


def binary_files(folder: Path) -> dict[str, bytes]:
    frame = pd.read_csv(io.BytesIO(SEEDS[".csv"]), dtype=object).rename(
        columns=lambda name: re.sub(r"\W", "_", name)
    )
    frame = frame.fillna("").assign(n=range(len(frame)), at=pd.Timestamp("2024-01-31"))
    paths = [SOURCES[name](frame, str(folder / "seed"))["data"] for name in BINARY]
    return {Path(path).suffix: Path(path).read_bytes() for path in paths}


def damaged(content: bytes, chance: random.Random) -> bytes:
    """A few bytes are overwritten, or the file is cut short."""
    changed = bytearray(content[: chance.randrange(len(content))] if chance.random() < 0.1 else content)
    used = [at for at, byte in enumerate(changed) if byte]
    for at in chance.sample(used, min(len(used), chance.choice([1, 2, 8]))):
        changed[min(at + chance.randrange(3), len(changed) - 1)] = chance.choice(
            [0, 255, chance.randrange(256)]
        )
    return bytes(changed)


def read_in_every_way(path: str, clean: str) -> bool:
    with suppress(SpotcheckError):
        preview_table(Options(path))
    with suppress(SpotcheckError):
        first = read_table(Options(clean))
        append_rows(first, read_test(Options(test=path), first), first.frame.columns)
    with suppress(SpotcheckError):
        dataset = read_table(Options(path))
        assert dataset.frame.size and dataset.frame.columns.is_unique
        inputs_for(dataset, describe_columns(dataset))
        return True
    return False


def too_slow(*_: object) -> None:
    raise TimeoutError(f"over {MAX_SECONDS_FOR_ONE} s")


def main(seconds: float = 300, seed: float = 0) -> int:
    resource.setrlimit(resource.RLIMIT_AS, (MAX_BYTES, MAX_BYTES))
    signal.signal(signal.SIGALRM, too_slow)
    warnings.simplefilter("error")
    chance, folder, outcomes, slowest = random.Random(seed), Path(tempfile.mkdtemp()), Counter(), 0.0
    seeds, end = SEEDS | {".xlsx": workbook()} | (binary := binary_files(folder)), time.monotonic() + seconds
    for suffix, content in seeds.items():
        (folder / f"clean{suffix}").write_bytes(content)
    while time.monotonic() < end:
        suffix = chance.choice([*seeds, ".csv", ".csv"])
        path = folder / f"{outcomes.total()}{suffix}"
        change = damaged if suffix in binary else mutated
        path.write_bytes(workbook(chance) if suffix == ".xlsx" else change(seeds[suffix], chance))
        started = time.monotonic()
        signal.alarm(MAX_SECONDS_FOR_ONE)
        try:
            outcomes[
                "read" if read_in_every_way(str(path), str(folder / f"clean{suffix}")) else "refused"
            ] += 1
            path.unlink()
        except Exception as error:
            outcomes["failed"] += 1
            ours = [
                frame for frame in traceback.extract_tb(error.__traceback__) if "spotcheck" in frame.filename
            ]
            print(
                path, f"{Path(ours[-1].filename).name}:{ours[-1].lineno}" if ours else "", repr(error)[:120]
            )
        signal.alarm(0)
        slowest = max(slowest, time.monotonic() - started)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    print(dict(outcomes), f"slowest {slowest:.1f} s, peak {peak:.0f} MB")
    return int(bool(outcomes["failed"]))


if __name__ == "__main__":
    sys.exit(main(*map(float, sys.argv[1:])))
