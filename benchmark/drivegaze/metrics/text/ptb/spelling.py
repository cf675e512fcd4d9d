"""How tokens are written, where that is not as they stand in the text."""

# ruff: noqa: RUF001

_QUOTES = str.maketrans(
    dict.fromkeys("‘‛‹", "`")
    | dict.fromkeys("’›", "'")
    | dict.fromkeys("“«", "``")
    | dict.fromkeys("”»", "''")
)
_ROUND_BRACKETS = {"(": "-lrb-", ")": "-rrb-"}
_SYMBOLS = (
    _ROUND_BRACKETS
    | {"[": "-lsb-", "]": "-rsb-", "{": "-lcb-", "}": "-rcb-", '"': "''", "…": "..."}
    | {"€": "$", "₠": "$", "¤": "$", "£": "#", "¢": "cents"}
    | {"¼": "1/4", "½": "1/2", "¾": "3/4", "⅓": "1/3", "⅔": "2/3"}
    | dict.fromkeys("–—―", "--")
)
_ENTITIES = {"&amp;": "&", "&lt;": "<", "&gt;": ">", "&nbsp;": ""} | dict.fromkeys(
    ("&md;", "&mdash;", "&ndash;"), "--"
)
_QUOTE_ENTITIES = {"&quot;": "''", "&apos;": "'"}  # only in lower case


def quotes(token: str) -> str:
    """Write quotation marks and apostrophes in ASCII."""
    return token.replace("&apos;", "'").translate(_QUOTES)


def spaces(token: str) -> str:
    """Write spaces as no-break spaces, which keep the token in one piece."""
    return token.replace(" ", "\xa0")


def brackets_and_spaces(token: str) -> str:
    """Write round brackets by name, and spaces as no-break spaces."""
    return "".join(_ROUND_BRACKETS.get(character, character) for character in spaces(token))


def ampersands(token: str) -> str:
    """Decode each `&amp;`."""
    return token.lower().replace("&amp;", "&")


def entity(token: str) -> str:
    """Decode an HTML entity, if it is one that the original decodes."""
    return _QUOTE_ENTITIES.get(token) or _ENTITIES.get(token.lower(), token)


def symbol(token: str) -> str:
    """Write a bracket by name, and a dash, currency sign or fraction in ASCII."""
    return _SYMBOLS.get(token, token)
