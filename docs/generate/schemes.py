"""Rewrite the table of schemes in docs/validation.md: python docs/generate/schemes.py"""

from collections.abc import Iterable
from pathlib import Path

from spotcheck.options import flag
from spotcheck.resampling.schemes import SCHEMES

DOCS = Path(__file__).resolve().parents[1]
START, END = "<!-- Written by docs/generate/schemes.py -->\n", "<!-- End of the written part -->\n"


def table(header: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    lines = [header, ("---",) * len(header), *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def pages() -> dict[Path, str]:
    """Each page as it should read."""
    schemes = (
        (f"`{scheme.name}`", scheme.description, " ".join(f"`{flag(name)}`" for name in scheme.uses))
        for scheme in SCHEMES.values()
    )
    tables = {
        DOCS / "validation.md": table(("`--cv`", "Splits", "Options"), schemes),
    }
    return {page: _with_table(page.read_text(encoding="utf-8"), text) for page, text in tables.items()}


def _with_table(page: str, text: str) -> str:
    return page[: page.index(START)] + START + text + page[page.index(END) :]


if __name__ == "__main__":
    for path, content in pages().items():
        path.write_text(content, encoding="utf-8")
