"""Keys, each declared once for the keyboard, the footer, help, the palette and the docs."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

from textual.dom import DOMNode
from textual.events import Key as KeyPress
from textual.screen import Screen

SPELLINGS = {"escape": "esc", "up": "↑", "down": "↓", "left": "←", "right": "→"}
SPELLINGS |= {"pageup": "pgup", "pagedown": "pgdn"}


@dataclass(frozen=True)
class Key:
    keys: str  # characters or Textual's names, with spaces between: "j down", "?", "ctrl+p"
    action: str  # runs the method `action_<action>`, which takes no argument
    label: str  # a word or two, for the footer
    help: str  # a sentence, for help, the palette and the docs
    footer: int = 0  # 0 keeps it out of the footer; where room is short, higher numbers stay

    @property
    def spellings(self) -> list[str]:
        return [SPELLINGS.get(name, name) for name in self.keys.split()]

    def matches(self, press: KeyPress) -> bool:
        names = self.keys.split()
        return press.key in names or (press.is_printable and press.character in names)


class Keyed:
    """A screen or widget with keys. A subclass's keys come before those it inherits, and replace them."""

    KEYS: ClassVar[tuple[Key, ...]] = ()
    KEYS_TITLE: ClassVar[str] = ""  # the heading in help and the docs

    @classmethod
    def declared_keys(cls) -> list[Key]:
        return [key for base in cls.__mro__ for key in vars(base).get("KEYS", ())]

    def why_not(self, action: str) -> str | None:
        """Why this action cannot be taken now. Its key then says so, and leaves the footer."""
        return None

    def key_label(self, key: Key) -> str:
        """The footer's word for a key, where that depends on the state."""
        return key.label

    def has_key(self, action: str) -> bool:
        """False hands the key on, as if it had not been declared."""
        return True

    def take_typing(self, press: KeyPress) -> bool:
        """True uses up a key press before any declared key sees it."""
        return False


def owners(screen: Screen) -> list[Keyed]:
    """Who is offered a key press, in order: the focused widget first."""
    chain: list[DOMNode] = (screen.focused or screen).ancestors_with_self
    return [node for node in chain if isinstance(node, Keyed)]


def active_keys(screen: Screen) -> Iterator[tuple[Keyed, Key]]:
    """The keys in reach, less those that an earlier owner has taken."""
    taken: set[str] = set()
    for owner in owners(screen):
        for key in owner.declared_keys():
            names = set(key.keys.split())
            if owner.has_key(key.action) and not names <= taken:
                taken |= names
                yield owner, key
