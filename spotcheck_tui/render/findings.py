"""What the checks noticed: in a line, or in full."""

from collections.abc import Sequence

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from spotcheck.data.finding import Finding
from spotcheck_tui.render.styles import MUTED, STRONG, WARNING
from spotcheck_tui.render.text import plain, spread

# These put the scores themselves in doubt, so they are never the ones left out of a line.
GRAVEST = ("holdout-disagrees", "no-signal", "suspect-leak")


def gravest_first(findings: Sequence[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: finding.code not in GRAVEST)


def finding_lines(findings: Sequence[Finding], width: int, most: int = 1, key: str = "f") -> list[Text]:
    """Up to `most` headlines; the last line names the key that shows the rest."""
    lines = [Text(f"! {plain(finding.headline)}", WARNING) for finding in gravest_first(findings)[:most]]
    if lines:
        more = len(findings) - len(lines)
        hint = f"{key} for {more} more" if more else f"{key} to see why"
        lines[-1] = spread(lines[-1], Text(hint, MUTED), width)
    return lines


def render_findings(findings: Sequence[Finding]) -> RenderableType:
    """Each with what was seen, what was done and how to undo it."""
    table = Table.grid(padding=(0, 1))
    table.add_column(style=WARNING, width=1)
    table.add_column(overflow="fold")
    for finding in gravest_first(findings):
        headline = Text.assemble((plain(finding.headline), STRONG), (f"  [{finding.code}]", MUTED))
        table.add_row("!", headline)
        table.add_row("", Text(plain(finding.message)))
    return table
