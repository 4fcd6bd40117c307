"""Messages as the app words them: "Holdout share" for --holdout."""

from spotcheck.api.messages import split_message

WITHOUT_A_SETTING = ("like", "splits_of", "plugin", "out", "overwrite")


def in_labels(message: object) -> str:
    """Return a message with each option under its label in the forms."""
    parts = []
    for option, text in split_message(str(message)):
        if option and not option.is_aside:
            parts.append(option.written if option.name in WITHOUT_A_SETTING else f'"{option.spec.label}"')
        parts.append(text)
    return "".join(parts)
