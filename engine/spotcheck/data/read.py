"""A path, standard input or a sample becomes a Dataset."""

import threading
from collections.abc import Callable, Collection
from dataclasses import replace
from importlib import import_module

from spotcheck.data.dataset import Dataset
from spotcheck.data.reading.assemble import Assembly, sample_phrase
from spotcheck.data.reading.dates import check_format
from spotcheck.data.reading.sampling import choose_rows, key_columns
from spotcheck.data.reading.source import Progress, Source, Watch, find_format, find_source
from spotcheck.data.reading.styles import Expected
from spotcheck.data.reading.table import Table, scan_rows
from spotcheck.data.samples import PREFIX, load_sample
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options

# A format's library is loaded only when a file needs it.
OPENERS = {
    "csv": ("delimited", "open_delimited"),
    "parquet": ("queries", "open_parquet"),
    "excel": ("workbook", "open_workbook"),
    "arff": ("records", "open_arff"),
    "jsonl": ("records", "open_json"),
}


def read_table(
    options: Options,
    progress: Progress | None = None,
    cancelled: threading.Event | None = None,
    expected: Expected | None = None,
) -> Dataset:
    """Read `options.data`. `progress` is told what is being done and, where known, the share done."""
    data, watch = _checked(options), Watch(progress, cancelled)
    watch.check()
    if data.startswith(PREFIX):
        return sampled(load_sample(data), options)
    expected = expected or Expected()
    source = find_source(data, watch, head_only=False)
    return Assembly(source, _open(source, options, expected.names), options, expected).dataset()


def preview_table(options: Options, rows: int = 50) -> Dataset:
    """The first rows, typed by the file's head alone. A doubt about dates or decimals stops nothing."""
    data = _checked(options)
    if data.startswith(PREFIX):
        dataset = load_sample(data)
    else:
        source = find_source(data, Watch(), head_only=True)
        table = _open(source, options, ())
        table.scan = scan_rows(lambda: table.head)
        dataset = Assembly(source, table, options, Expected()).dataset()
    return replace(dataset, frame=dataset.frame.head(rows))


def _checked(options: Options) -> str:
    if not options.data:
        raise SpotcheckError("No table was named. Give a file, '-' for standard input, or sample:iris.")
    if options.decimal not in (None, ".", ","):
        raise SpotcheckError(f"--decimal must be '.' or ',', not {options.decimal!r}.")
    if options.date_format is not None:
        check_format(options.date_format)
    return options.data


def _open(source: Source, options: Options, expected: Collection[str]) -> Table:
    module, function = OPENERS[find_format(source, options)]
    opener: Callable[..., Table] = getattr(import_module(f"spotcheck.data.reading.{module}"), function)
    return opener(source, options, expected)


def sampled(dataset: Dataset, options: Options) -> Dataset:
    frame = dataset.frame
    if not options.sample or options.sample >= len(frame):
        return dataset
    options = replace(options, target=options.target or dataset.default_target)
    targets, groups = key_columns(list(frame.columns), options, dataset.name)
    target = frame[targets[0]] if targets else None
    kept, group = choose_rows(len(frame), options, target, [frame[name] for name in groups])
    return replace(
        dataset,
        frame=frame.iloc[kept].reset_index(drop=True),
        reading=(*dataset.reading, sample_phrase(len(kept), len(frame), group)),
        sampled_from=len(frame),
    )
