import re

from docs.generate import keys

# A letter's meaning, as the names of the actions that it may be bound to.
MEANINGS = {
    "a": {"add"},
    "c": {"change"},
    "d": {"read_folder"},
    "e": {"export"},
    "f": {"checks"},
    "F": {"flip"},
    "i": {"detail"},
    "n": {"next_step"},
    "w": {"what_if"},
    "J": {"join"},
    "m": {"metric"},
    "o": {"sort"},
    "p": {"plots"},
    "P": {"predict"},
    "q": {"app.quit", "dismiss"},
    "r": {"retry", "resume"},
    "s": {"skip"},
    "t": {"tune"},
    "u": {"undo"},
    "v": {"compare"},
    "x": {"remove", "stop"},
    "y": {"target"},
    "z": {"fold_all"},
} | {letter: {"move"} for letter in "jkgG"}
MEANINGS |= {"h": {"across", "fold", "leave_folder"}, "l": {"across", "unfold", "enter_folder"}}
SWALLOWED_BY_TERMINALS = re.compile(r"ctrl\+[bhijm]|alt\+.*")


def bound():
    for declarer in keys.declarers():
        for binding in vars(declarer).get("BINDINGS", ()):
            for key in binding.key.split(","):
                yield declarer, key, binding.action.partition("(")[0]


def test_a_letter_has_one_meaning_everywhere():
    letters = [(key, action) for _, key, action in bound() if len(key) == 1]
    assert [(key, action) for key, action in letters if action not in MEANINGS.get(key, ())] == []
    assert {key for key, _ in letters} == set(MEANINGS)


def test_every_key_gets_through_a_terminal():
    assert [key for _, key, _ in bound() if SWALLOWED_BY_TERMINALS.fullmatch(key)] == []


def test_every_key_and_command_has_an_action():
    commands = [
        (each, command.action) for each in keys.declarers() for command in vars(each).get("PALETTE", ())
    ]
    for declarer, action in [*commands, *((declarer, action) for declarer, _, action in bound())]:
        assert action.startswith("app.") or hasattr(declarer, f"action_{action.partition('(')[0]}"), action
