"""Making other people's text safe to show."""

from __future__ import annotations

import re

TITLE_LENGTH = 120

# These stay uncompiled until some text needs them, because most listings need none.
_ESCAPE_SEQUENCE = (
    r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]"  # CSI
    # OSC and kin. One ends where the next opens, or many unclosed ones would take quadratic time.
    r"|(?:\x1b[\]PX^_]|[\x90\x98\x9d-\x9f])[^\x07\x1b\x90\x98\x9c-\x9f\n]*(?:\x07|\x1b\\|\x9c)"
    r"|\x1b[ -/]*[0-~]"
)
_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]"
_COLOUR = r"\x1b\[[0-9;]*m"
_PLAIN = bytes([9, 10, *range(32, 127)])
# Nothing shorter than this between two spaces is a key.
_LONG_WORD = re.compile(r" [^ ]{19}")
_SECRET = (
    r"(?a)(?<![A-Za-z0-9])(?:"
    r"(sk-ant-|sk-proj-|sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|AIza"
    r"|ya29\.|pypi-Ag|xai-|gsk_)(?=[\w-]{0,200}[0-9A-Z])[\w-]{16,}"
    r"|(hf_|npm_)[A-Za-z0-9]{30,}"
    r"|(AKIA|ASIA)[0-9A-Z]{16}\b"
    r"|(?<![_-])(eyJ)[\w-]{8,}\.[\w-]{8,}(?:\.[\w-]*)?"
    r"|([Bb]earer )(?=[\w.~+/-]{0,200}[0-9])[\w.~+/-]{20,}=*"
    r"|((?i:secret_access_key)\W{1,5})[A-Za-z0-9/+]{40}"
    r")"
    r"|(://[^\s/:@]{0,100}:)[^\s/@]{1,200}(?=@)"
    r"|(-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----)[^-]*"
)
_URL_USER = r"(?<=://)[^/]*@"


def printable(text: str) -> str:
    """Remove everything that a terminal would act on. Newlines and tabs stay."""
    # Colours are by far the commonest escapes, and a pattern with a fixed start is far quicker.
    if "\x1b" in text:
        text = re.sub(_COLOUR, "", text)
    if _is_plain(text):
        return text
    text = re.sub(_CONTROL, "", re.sub(_ESCAPE_SEQUENCE, "", text))
    return text if text.isascii() else re.sub(r"[\ud800-\udfff]", "\ufffd", text)


def _is_plain(text: str) -> bool:
    """Dropping ordinary ASCII first is ten times as fast as any pattern over the whole text."""
    unusual = text.encode(errors="surrogatepass").translate(None, _PLAIN)
    return not unusual or unusual.decode(errors="surrogatepass").isprintable()


def one_line(text: str) -> str:
    """Like `printable`, with each run of white space folded to one space."""
    if text.isprintable() and "  " not in text:
        return text.strip()
    return " ".join(printable(text.replace("\r", " ")).split())


def escape_controls_in_json(text: str) -> str:
    """Spell as escapes the characters that JSON may leave raw and a terminal would act on."""
    if _is_plain(text):
        return text
    return re.sub(_CONTROL, lambda match: f"\\u{ord(match[0]):04x}", text)


def mask_secrets(text: str) -> str:
    """Cut the well-known shapes of keys and tokens down to their public prefix."""
    if not _LONG_WORD.search(" " + text) and "://" not in text and "PRIVATE KEY" not in text:
        return text
    return re.sub(_SECRET, lambda match: f"{match[match.lastindex or 0]}…", text)


def excerpt(text: str, length: int) -> str:
    """Return the start of *text* as one safe, masked line of at most *length* characters."""
    # Masking comes before the cut, which could otherwise leave a key too short to recognise.
    line = one_line(text.lstrip()[: length * 3])
    line = mask_secrets(line[: length + 100])
    return line if len(line) <= length else line[: length - 1].rstrip() + "…"


def without_credentials(url: str) -> str:
    """Drop the user, password and query from a Git remote, since any of them can be a token."""
    if "://" not in url:
        return url
    url = re.sub(_URL_USER, lambda user: "git@" if user[0] == "git@" else "", url)
    return url.partition("?")[0]
