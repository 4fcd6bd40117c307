"""What a screen can do, gathered from its bindings for the footer, the help, the palette and the docs."""

from collections.abc import Iterable
from typing import NamedTuple

from textual.dom import DOMNode
from textual.keys import key_to_character
from textual.screen import Screen

from spotcheck_tui.render.blocks import Span
from spotcheck_tui.render.styles import HEADING

SPELLINGS = {
    "escape": "esc",
    "up": "↑",
    "down": "↓",
    "left": "←",
    "right": "→",
    "ctrl+p": "^p",
    "ctrl+s": "^s",
}
SPELLINGS |= {"pageup": "pgup", "pagedown": "pgdn", "slash": "/"}


class Command(NamedTuple):
    """A rare action, which has no key. A screen or widget lists these as its PALETTE."""

    action: str
    title: str
    help: str


class Offer(NamedTuple):
    node: DOMNode
    command: Command
    keys: tuple[str, ...] = ()
    is_enabled: bool = True
    hint: str = ""  # how a footer spells its key, if it is shown there


def spelt(key: str) -> str:
    character = key_to_character(key)
    return SPELLINGS.get(key) or (
        character if character and character.strip() and character.isprintable() else key
    )


def offers(screen: Screen) -> list[Offer]:
    """The screen's own keys, those of the focused widget, and then the commands that have no key."""
    keyed: dict[tuple[DOMNode, str], Offer] = {}
    for key, (node, binding, is_enabled, _) in screen.active_bindings.items():
        if binding.tooltip:
            command = Command(binding.action, binding.description, binding.tooltip)
            hint = (binding.key_display or spelt(key)) * binding.show
            offer = keyed.get((node, binding.action), Offer(node, command, (), is_enabled, hint))
            keyed[node, binding.action] = offer._replace(keys=(*offer.keys, spelt(key)))
    unkeyed = [
        Offer(node, command, is_enabled=bool(state))
        for node in reversed((screen.focused or screen).ancestors_with_self[:-1])
        for command in getattr(node, "PALETTE", ())
        if (state := node.check_action(command.action, ())) is not False
    ]
    return sorted(keyed.values(), key=lambda offer: offer.node is not screen) + unkeyed


def hints(shown: Iterable[Offer]) -> list[str | Span]:
    return [part for offer in shown for part in (Span(offer.hint, HEADING), f" {offer.command.title}", "  ")][
        :-1
    ]


def why_not(node: DOMNode, action: str) -> str | None:
    """A node whose `check_action` disables an action gives the reason from a method of this name."""
    return node.why_not(action) if hasattr(node, "why_not") else None
