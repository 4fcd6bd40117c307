"""The declared keys as a footer and as a page of help."""

from collections.abc import Sequence

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text
from textual.screen import Screen

from spotcheck_tui.render.styles import HEADING, MUTED
from spotcheck_tui.widgets.keys import Key, Keyed, active_keys

GAP = "  "
KEY_COLUMN = 14


def hints(pairs: Sequence[tuple[str, str]]) -> Text:
    return Text(GAP).join(Text.assemble((key, HEADING), " ", label) for key, label in pairs)


def footer_line(screen: Screen, width: int, typing: bool = False) -> Text:
    """As many usable keys as fit: the screen's own, then the focused widget's, then the common ones."""
    usable = [
        (owner, key) for owner, key in active_keys(screen) if key.footer and not owner.why_not(key.action)
    ]
    usable.sort(key=lambda pair: 2 if pair[1].action in ("back", "help", "quit") else pair[0] is not screen)
    # In a text field a letter is only a letter.
    spelt = {key: [name for name in key.spellings if not (typing and _is_typed(name))] for _, key in usable}
    usable = [(owner, key) for owner, key in usable if spelt[key]]
    while True:
        line = hints([(spelt[key][0], owner.key_label(key)) for owner, key in usable])
        if line.cell_len <= width or not usable:
            return line
        usable.remove(min(reversed(usable), key=lambda pair: pair[1].footer))


def help_page(screen: Screen, about: str) -> RenderableType:
    tables: dict[str, Table] = {}
    for owner, key in sorted(active_keys(screen), key=lambda pair: pair[0] is not screen):
        title = _section(owner, key)
        if title not in tables:
            tables[title] = Table.grid(padding=(0, 1))
            tables[title].add_column(width=KEY_COLUMN, style=HEADING)
            tables[title].add_column()
        reason = owner.why_not(key.action)
        words = Text.assemble(key.help, (f" Not now: {reason}" if reason else "", MUTED))
        tables[title].add_row(Text(" ".join(key.spellings)), words)
    parts: list[RenderableType] = [Text(about), Text()] if about else []
    for title, table in tables.items():
        parts += [Text(title, "bold underline"), table, Text()]
    return Group(*parts[:-1])


def _section(owner: Keyed, key: Key) -> str:
    declarer = next(base for base in type(owner).__mro__ if key in vars(base).get("KEYS", ()))
    return vars(declarer).get("KEYS_TITLE") or "This screen"


def _is_typed(name: str) -> bool:
    return name == "space" or (len(name) == 1 and name.isascii())
