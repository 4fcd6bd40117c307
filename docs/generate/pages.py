"""Fills each part of the manual that stands between `<!-- generated: NAME -->` and `<!-- end -->`."""

import re
from pathlib import Path

from docs.generate import catalog, commands, keys, keywords

DOCS = Path(__file__).resolve().parents[1]
KEYWORD_TYPES = DOCS.parent / "engine/spotcheck/api/keyword_types.py"
BLOCK = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
WRITERS = {
    writer.__name__: writer
    for writer in (
        *(catalog.families, catalog.views, catalog.wrappers, catalog.presets),
        *(catalog.metrics, catalog.schemes, catalog.samples, commands.commands, keys.keys),
    )
}


def stale_pages() -> dict[Path, str]:
    """Each page that differs from the code, as it should read."""
    pages = {path: path.read_text(encoding="utf-8") for path in DOCS.rglob("*.md")}
    fresh = {path: BLOCK.sub(_filled, text) for path, text in pages.items()}
    pages[KEYWORD_TYPES], fresh[KEYWORD_TYPES] = KEYWORD_TYPES.read_text("utf-8"), keywords.keyword_types()
    return {path: text for path, text in fresh.items() if text != pages[path]}


def _filled(block: re.Match[str]) -> str:
    return f"{block[1]}{WRITERS[block[2]]().strip()}\n\n{block[3]}"
