"""Database URLs, whose passwords are kept apart from the text that is shown and saved."""

import re
from typing import Any
from urllib.parse import unquote, unquote_plus

SCHEME = r"[A-Za-z][\w+]+://"
# People do not escape passwords, so one extends to the first @ that is followed by a valid URL tail.
PASSWORD_BEFORE_HOST = re.compile(
    rf"(?P<start>{SCHEME}[^:/?]*):(?!\d*/[^@?]*\?\w+=)(?P<secret>.*?)(?=@[^@?]*(\?\w+=.*|\?[^@]*)?$)", re.S
)
SECRET_PARAMETER = re.compile(r"pass(?!file)|pwd|secret|token|credential|(api|access|private)_?key$", re.I)


class DatabaseURL(str):
    """A URL string without its secrets. They are kept in attributes, for the code that connects."""

    password: str | None
    secret_parameters: dict[str, str]
    _raw_secrets: list[str]

    def __new__(cls, raw: str) -> "DatabaseURL":
        password = None
        if match := PASSWORD_BEFORE_HOST.match(raw):
            raw, password = match["start"] + raw[match.end() :], match["secret"]
        base, _, query = raw.partition("?")
        parameters = list(filter(None, query.split("&")))
        secret = [text for text in parameters if _is_secret(text)]
        shown = "&".join(text for text in parameters if text not in secret)
        url = super().__new__(cls, f"{base}?{shown}" if shown else base)
        pairs = [text.partition("=")[::2] for text in secret]
        url.password = password and unquote(password)
        url.secret_parameters = {name: unquote_plus(value) for name, value in pairs}
        url._raw_secrets = [password or "", *(value for _, value in pairs)]
        return url

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)  # workers and run files never get the secrets

    def scrub(self, message: str) -> str:
        """Hide the secrets where a message quotes the URL or a connection string."""
        for secret in filter(None, [*self._raw_secrets, self.password, *self.secret_parameters.values()]):
            for quoted in (secret, repr(secret)[1:-1]):
                message = re.sub(rf"([:=]['\"]?){re.escape(quoted)}(?!\w)", r"\1***", message)
        return message


def _is_secret(parameter: str) -> bool:
    """Return whether a query parameter holds a secret, judging by its name or its value.

    `odbc_connect` holds a whole connection string, and so has the password in its value.
    """
    name, _, value = parameter.partition("=")
    return bool(SECRET_PARAMETER.search(name) or re.search(r"(pwd|password)\s*=", unquote_plus(value), re.I))


def is_url(data: str) -> bool:
    return bool(re.match(rf"(jdbc:)?{SCHEME}", data))


def without_secrets(data: str) -> str:
    """Return a URL as a DatabaseURL, and anything else as it is."""
    return DatabaseURL(data.removeprefix("jdbc:")) if is_url(data) and type(data) is not DatabaseURL else data


def scrub_urls(message: str, words: list[str]) -> str:
    """Remove the secrets of any URL among a command's `words` from a message that quotes them."""
    for word in words:
        if match := re.search(f"{SCHEME}.*", word, re.S):
            message = DatabaseURL(match[0]).scrub(message)
    return message
