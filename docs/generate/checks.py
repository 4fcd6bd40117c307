"""Rewrite the generated tables of docs/checks.md and docs/validation.md: python docs/generate/checks.py"""

from collections.abc import Iterable
from pathlib import Path

from spotcheck.options import flag
from spotcheck.planning.codes import CODES
from spotcheck.resampling.schemes import SCHEMES

DOCS = Path(__file__).resolve().parents[1]
START, END = "<!-- Written by docs/generate/checks.py -->\n", "<!-- End of the written part -->\n"


def table(header: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    lines = [header, ("---",) * len(header), *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def pages() -> dict[Path, str]:
    """Each page as it should read."""
    codes = ((f"`{code.name}`", code.what, code.why, code.remedy) for code in CODES.values())
    schemes = (
        (f"`{scheme.name}`", scheme.description, " ".join(f"`{flag(name)}`" for name in scheme.uses))
        for scheme in SCHEMES.values()
    )
    tables = {
        DOCS / "checks.md": table(("Code", "What was seen", "Why it matters", "What happens"), codes),
        DOCS / "validation.md": table(("`--cv`", "Splits", "Options"), schemes),
    }
    return {page: _with_table(page.read_text(encoding="utf-8"), text) for page, text in tables.items()}


def _with_table(page: str, text: str) -> str:
    return page[: page.index(START)] + START + text + page[page.index(END) :]


if __name__ == "__main__":
    for path, content in pages().items():
        path.write_text(content, encoding="utf-8")
