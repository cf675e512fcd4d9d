"""The token shapes of the Penn Treebank tokenizer in CoreNLP 3.4.1, as observed in its output.

At each position the longest match wins, its look-ahead included; of equal ones, the first listed.
A repetition that could scan far and then fail has a bound, so that no text takes quadratic time.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from drivegaze.metrics.text import ptb_words


class Rule(NamedTuple):
    token: str
    ahead: str = ""  # must follow, and is left for the next token
    spell: Callable[[str], str] = str


def _any_of(words: str, capitalised: bool = False) -> str:
    """Longest first, because an alternation stops at its first success."""
    escaped = [re.escape(word) for word in sorted(words.split(), key=len, reverse=True)]
    if capitalised:
        return "(?:{})".format("|".join(f"{word[0].upper()}(?i:{word[1:]})" for word in escaped))
    return "(?i:{})".format("|".join(escaped))


def _dropped(token: str) -> str:
    return ""


def _unbroken(token: str) -> str:
    return token.replace(" ", "\xa0")


def _bracketed(token: str) -> str:
    return _unbroken(token).replace("(", "-lrb-").replace(")", "-rrb-")


def _straight(token: str) -> str:
    return re.sub("[\x92\u2019]", "'", re.sub("[\x91\u2018\u201b]", "`", token))


def _plain_ampersand(token: str) -> str:
    return re.sub("(?i)&amp;", "&", token)


def _quotes(token: str) -> str:
    """Two adjacent quotes are one token, which COCO drops only if it spells a single quote mark."""
    spelled = "".join(_QUOTE_SPELLINGS.get(mark, mark) for mark in token)
    return spelled


_QUOTE_SPELLINGS = (
    dict.fromkeys("\x91\u2018\u201b\u2039", "`")
    | dict.fromkeys("\x92\u2019\u203a", "'")
    | dict.fromkeys("\x93\u201c\xab", "``")
    | dict.fromkeys("\x94\u201d\xbb", "''")
)
_RESPELLED = {
    **{"(": "-lrb-", ")": "-rrb-", "[": "-lsb-", "]": "-rsb-", "{": "-lcb-", "}": "-rcb-"},
    **{"¼": "1/4", "½": "1/2", "¾": "3/4", "⅓": "1/3", "⅔": "2/3"},
    **{"¢": "cents", "£": "#", "€": "$", "¤": "$", "\x80": "$", "\u20a0": "$"},
    **{"&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": "", "&apos;": "", "&nbsp;": ""},
    **{"&mdash;": "", "&ndash;": "", '"': ""},
    **dict.fromkeys("\x96\x97\u2013\u2014\u2015…", ""),
}

# Python's \w also takes fractions, superscripts and all above U+FFFF, which make no words here.
_ALNUM = (
    "[^\\W_\xb2\xb3\xb9\xbc-\xbe\u2070-\u209f\u2150-\u2182\u2185-\u24ff\u2776-\u2793\U00010000-\U0010ffff]"
)
_ALPHA = f"(?:(?!\\d){_ALNUM})"
_MARK = "[\xad\u02c2-\u02c5\u02d2-\u02df\u0300-\u036f\u0483-\u0487\u064b-\u065e\u0900-\u0903\u093c-\u094e\u0e31-\u0e3a\u0e47-\u0e4e]"
_RUN = f"(?!\\d)(?:{_ALNUM}|{_MARK})++"
_WORD = f"{_RUN}(?:[.!?]{_RUN})*+"
_APOSTROPHE = "['\x92\u2019]"
_ANY_APOSTROPHE = "['\x92\u2019`\x91\u2018\u201b]"
_ELIDED = f"(?:[dDoOlL]{_ANY_APOSTROPHE}{_ALNUM}{{2}}|{_ALNUM}){_ALNUM}*+"
_COMPOUND = f"{_ELIDED}(?:[-_\u058a\u2010\u2011]{_ELIDED})*+"
_INITIALS = r"[A-Za-z](?:\.[A-Za-z])+"
_HYPHENATED = f"[A-Za-z0-9][A-Za-z0-9.,\xad]{{0,99}}+(?:-(?:{_INITIALS}\\.|[A-Za-z0-9\xad]++))++"
_FIRM = r"[A-Z]++(?:(?:&(?i:amp);|[+&])[A-Z]++)++"
_SLASH_PIECE = "[A-Za-z0-9]++(?:-[A-Za-z]++){0,2}"
_CLITIC = f"{_APOSTROPHE}(?i:[msd]|re|ve|ll)"
_NOT = f"[nN]{_ANY_APOSTROPHE}[tT]"
_NAME = r"[A-Za-z][A-Za-z0-9_:.-]*+"
_TAG = (
    rf"<(?:{_NAME}(?: ++{_NAME}(?: *= *(?:'[^'\n]{{0,200}}'|\"[^\"\n]{{0,200}}\"))?){{0,99}} *+/? *+"
    rf"|/{_NAME} *+|[!?][A-Za-z-][^>\n]{{0,200}}+)>"
)
_URL_PATH = r'[^ \n"<>|()]+[^ \n"<>|.!?(){},-]'
_MAIL_PART = '[^ \n"<>|(){}.\xa0]'
_SPACE = "[ \n\xa0\u2000-\u200a\u3000]"
_FILE_TYPES = "bat bmp c cgi class cpp dll doc docx exe gif gz h htm html jar java jpeg jpg mov mp3 pdf php pl png ppt ps py sql tar txt wav x xml zip"

CONTRACTIONS = ("cannot", "gonna", "wanna", "gotta", "lemme", "gimme")

RULES = (
    Rule(f"(?={_any_of(' '.join(CONTRACTIONS))})...", "(?i:not|na|ta|me)"),
    Rule("'[tT]", "(?i:is|was)"),
    Rule(_TAG, spell=_unbroken),
    Rule(_WORD, _CLITIC),
    Rule("[A-Za-z\xad]*[A-MO-Za-mo-z]\xad*", _NOT),
    Rule(_WORD),
    Rule(f"{_APOSTROPHE}(?i:n{_APOSTROPHE}|em|till?|cause|[2-9]0s)"),
    Rule(f"(?:'(?=[nN]{_SPACE})|[\x92\u2019])[nN]"),
    Rule(f"(?i:[ldj]|dunkin|somethin|ol){_APOSTROPHE}"),
    Rule(f"[A-HJ-XZn]{_ANY_APOSTROPHE}{_ALPHA}{{2,}}"),
    Rule(f"{_ALPHA}+[aeiouyAEIOUY]{_ANY_APOSTROPHE}[aeiouA-Z]{_ALPHA}*"),
    Rule(_any_of("cont'd. nor'easter c'mon e'er s'mores ev'ry li'l nat'l o'o")),
    Rule(f"[yY]{_APOSTROPHE}", _ALPHA),
    Rule(f"(?i:https?)://{_URL_PATH}".replace("()]+", "(){}]+")),
    Rule(rf'(?i:www)\.(?:[^ \n"<>|.!?(){{}},]{{1,64}}+\.){{1,9}}[a-zA-Z]{{2,4}}(?:/{_URL_PATH})?'),
    Rule(rf"""(?:[^ \n"`'<>|.!?(){{}},-_$]{{1,64}}+\.){{1,9}}(?i:com|net|org|edu)(?:/{_URL_PATH})?"""),
    Rule(f'<?[a-zA-Z0-9][^ \n"<>|(){{}}\xa0]{{0,64}}@(?:{_MAIL_PART}++\\.)*{_MAIL_PART}++>?'),
    Rule(f"@[A-Za-z_][A-Za-z_0-9]*|#(?:{_ALPHA}|{_MARK})+"),
    Rule(_CLITIC, "[^A-Za-z]", _straight),
    Rule(_NOT, "[^A-Za-z]", _straight),
    Rule(r"\d{1,2}[-/]\d{1,2}[-/]\d{2,4}"),
    Rule(r"[-+]?(?:\d*+(?:[.:,\xad]\d++)++|\d++)"),
    Rule("[\u207a\u207b\u208a\u208b]?(?:[\u2070\xb9\xb2\xb3\u2074-\u2079]+|[\u2080-\u2089]+)"),
    Rule("(?:\\d{1,4}[- \xa0])?\\d{1,4}(?:\\\\?/|\u2044)\\d{1,4}", spell=_unbroken),
    Rule(r"(?i:-[lr][rcs]b-|c\+\+|[cf]#|pro-|anti-)"),
    Rule(rf"{_SLASH_PIECE}(?:\\?/{_SLASH_PIECE}){{1,2}}"),
    Rule(r"[A-Z]*\$"),
    Rule(_any_of(ptb_words.CLOSING_ABBREVIATIONS) + r"\.", "(?s:..)"),
    Rule(_any_of(ptb_words.CAPITALISED_ABBREVIATIONS, capitalised=True) + r"\.", "(?s:..)"),
    Rule(_any_of(ptb_words.ABBREVIATIONS) + r"\."),
    Rule(_any_of(ptb_words.NUMBER_ABBREVIATIONS) + r"\.", rf"{_SPACE}?\d"),
    Rule(
        "[A-Za-z]",
        rf"\.{_SPACE}++(?:{_any_of(ptb_words.SENTENCE_STARTERS, capitalised=True)}|{_TAG}){_SPACE}",
    ),
    Rule(r"(?:[A-Za-z]\.)++"),
    Rule(f"{_APOSTROPHE}[0-9][0-9]", _SPACE),
    Rule(
        rf"(?:{_ALNUM}|{_MARK}){{1,99}}+(?:\.(?:{_ALNUM}|{_MARK}){{1,99}}+){{0,9}}\.{_any_of(_FILE_TYPES)}",
        f"(?:{_SPACE}|[.?!,])",
    ),
    *(
        Rule(rf"{shape}\.", "[,;:\u3001]", _plain_ampersand)
        for shape in (_WORD, _HYPHENATED, _COMPOUND, _FIRM)
    ),
    Rule(
        "(?:\\([0-9]{2,3}\\)[ \xa0]?|\\+{0,2}(?:[0-9]{2,4}[- \xa0])?[0-9]{2,4}[- \xa0])[0-9]{3,4}[- \xa0]?[0-9]{3,5}",
        spell=_bracketed,
    ),
    Rule(r"[<>]?[:;=][-o*']?[()DPdpO\\{@|\[\]]", "[^A-Za-z0-9]", _bracketed),
    Rule(r"[-^x=~<>']_[-^x=~<>']|\([-^x=~<>'][_.]?[-^x=~<>']\)", spell=_bracketed),
    Rule(_any_of(" ".join(_RESPELLED)), spell=lambda token: _RESPELLED[token.lower()]),
    Rule(r"&#\d{1,9};"),
    Rule(r"-{5,}|@+|#+|_+|\*+|(?:\\\*){1,3}|[?!]+|<<|>>"),
    Rule("-{1,4}|\\.{3,5}|\\.(?:[ \xa0]\\.){2,4}", spell=_dropped),
    Rule(_HYPHENATED),
    Rule(_COMPOUND),
    Rule(_FIRM, spell=_plain_ampersand),
    Rule("'", "[A-Za-z][^ \n\xa0]"),
    Rule(_CLITIC, spell=_straight),
    Rule(_NOT, spell=_straight),
    Rule("''|[`\x91-\x94\u2018-\u201f\u2039\u203a\xab\xbb]{1,2}", spell=_quotes),
    # Other symbols are tokens, but for the blocks that the tokenizer does not know.
    Rule(
        "[!-~\xa1-\xac\xae-\xf7\u037e\u0387\u0589\u060c\u061b\u061f\u0964\u0965\u0e3f\u2016\u2017\u2020-\u2023\u2030-\u2038"
        "\u203b\u203e-\u2042\u2044\u207a-\u207f\u208a-\u208e\u20a4\u2100-\u214f\u2153-\u215e\u2190-\u2bff\u3001\u3002\u3012\u30fb"
        "\uff01-\uff65\uffe0\uffe1\uffe5\uffe6]"
    ),
    Rule("(?s:.)", spell=_dropped),
)
