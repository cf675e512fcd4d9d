"""The token shapes of the Penn Treebank tokenizer in CoreNLP 3.4.1, checked against its output.

At each position the longest match wins, its look-ahead included; of equal ones, the first listed.
A repetition that could scan far and then fail has a bound, so that no text takes quadratic time.
"""

import re
from typing import NamedTuple

from drivegaze.metrics.text import ptb_words

# A token is spelled by replacing each key with its value, in order.
Spelling = dict[str, str]


class Rule(NamedTuple):
    token: str
    ahead: str = ""  # must follow, and is left for the next token
    spelling: Spelling | None = None
    kept: bool = True


def _any_of(words: str, capitalised: bool = False) -> str:
    """Longest first, because an alternation stops at its first success."""
    escaped = [re.escape(word) for word in sorted(words.split(), key=len, reverse=True)]
    if capitalised:
        return "(?:{})".format("|".join(f"{word[0].upper()}(?i:{word[1:]})" for word in escaped))
    return "(?i:{})".format("|".join(escaped))


_UNBROKEN = {" ": "\xa0"}
_ROUND_BRACKETS = _UNBROKEN | {"(": "-lrb-", ")": "-rrb-"}
_QUOTES = {
    **dict.fromkeys("\x91\u2018\u201b\u2039", "`"),
    **dict.fromkeys("\x92\u2019\u203a", "'"),
    **dict.fromkeys("\x93\u201c\xab", "``"),
    **dict.fromkeys("\x94\u201d\xbb", "''"),
}
_AMPERSAND = {"&amp;": "&"}
_SYMBOLS = (
    {"(": "-lrb-", ")": "-rrb-", "[": "-lsb-", "]": "-rsb-", "{": "-lcb-", "}": "-rcb-"}
    | {"¼": "1/4", "½": "1/2", "¾": "3/4", "⅓": "1/3", "⅔": "2/3"}
    | {"¢": "cents", "£": "#", "€": "$", "¤": "$", "\x80": "$", "\u20a0": "$"}
    | {"&lt;": "<", "&gt;": ">", "&amp;": "&"}
)

# Python's \w also takes fractions, superscripts and letters above U+FFFF, which make no words here.
_ALNUM = (
    r"[^\W_\xb2\xb3\xb9\xbc-\xbe\u2070\u2074-\u2089\u2150-\u2182\u2185-\u24ff\u2776-\u2793"
    r"\U00010000-\U0010ffff]"
)
_ALPHA = rf"(?:(?!\d){_ALNUM})"
_MARK = (
    r"[\xad\u02c2-\u02c5\u02d2-\u02df\u0300-\u036f\u0483-\u0487\u064b-\u065e\u0900-\u0903\u093c-\u094e"
    r"\u0e31-\u0e3a\u0e47-\u0e4e]"
)
_KNOWN_SYMBOL = (
    r"[!-~\xa1-\xac\xae-\xf7\u037e\u0387\u0589\u060c\u061b\u061f\u0964\u0965\u0e3f\u2016\u2017\u2020-\u2023"
    r"\u2030-\u2038\u203b\u203e-\u2042\u2044\u207a-\u207e\u208a-\u208e\u20a4\u2100-\u214f\u2153-\u215e"
    r"\u2190-\u2bff\u3001\u3002\u3012\u30fb\uff01-\uff65\uffe0\uffe1\uffe5\uffe6]"
)
_SPACE = r"[ \n\xa0\u2000-\u200a\u3000]"
_APOSTROPHE = r"['\x92\u2019]"
_ANY_APOSTROPHE = r"['\x92\u2019`\x91\u2018\u201b]"

_WORD_CHARACTER = f"(?:{_ALNUM}|{_MARK})"
_WORD = rf"(?!\d){_WORD_CHARACTER}++(?:[.!?](?!\d){_WORD_CHARACTER}++)*+"
_COMPOUND_PIECE = f"(?:[dDoOlL]{_ANY_APOSTROPHE}{_ALNUM})?{_ALNUM}++"
_COMPOUND = rf"{_COMPOUND_PIECE}(?:[-_\u058a\u2010\u2011]{_COMPOUND_PIECE})*+"
_HYPHENATED = r"[A-Za-z0-9][A-Za-z0-9.,\xad]{0,99}+(?:-(?:(?:[A-Za-z]\.){2,}|[A-Za-z0-9\xad]++))++"
_FIRM = r"[A-Z]++(?:(?:&amp;|[+&])[A-Z]++)++"
_SLASH_PIECE = "[A-Za-z0-9]++(?:-[A-Za-z]++){0,2}"
_CLITIC = f"{_APOSTROPHE}(?i:[msd]|re|ve|ll)"
_NOT = f"[nN]{_ANY_APOSTROPHE}[tT]"
_STARTER = _any_of(ptb_words.SENTENCE_STARTERS, capitalised=True)

_NAME = r"[A-Za-z][A-Za-z0-9_:.-]*+"
_ATTRIBUTE = rf""" ++{_NAME}(?: *+= *+(?:'[^'\n]{{0,200}}'|"[^"\n]{{0,200}}"))?"""
_TAG = rf"<(?:{_NAME}(?:{_ATTRIBUTE}){{0,99}} *+/? *+|/{_NAME} *+|[!?][A-Za-z-][^>\n]{{0,200}}+)>"
_URL_END = r'[^ \n"<>|.!?(){},-]'
_URL_PATH = rf'(?:/[^ \n"<>|()]+{_URL_END})?'
_MAIL_NAME = r'[^ \n"<>|(){}.\xa0]++'
_FILE_NAME = rf"(?:{_WORD_CHARACTER}{{1,99}}+\.){{1,10}}{_any_of(ptb_words.FILE_TYPES)}"
_PHONE = (
    r"(?:\([0-9]{2,3}\)[ \xa0]?|\+{0,2}(?:[0-9]{2,4}[- \xa0])?[0-9]{2,4}[- \xa0])"
    r"[0-9]{3,4}[- \xa0]?[0-9]{3,5}"
)
_EYE = "[-^x=~<>']"

RULES = (
    # Words, and what splits off them.
    Rule(f"(?={_any_of(ptb_words.CONTRACTIONS)})...", "(?i:not|na|ta|me)"),
    Rule("'[tT]", "(?i:is|was)"),
    Rule(_TAG, spelling=_UNBROKEN),
    Rule(_WORD, _CLITIC),
    Rule(r"[A-Za-z\xad]*[A-MO-Za-mo-z]\xad*", _NOT),
    Rule(_WORD),
    # Words that keep an apostrophe.
    Rule(f"{_APOSTROPHE}(?i:n{_APOSTROPHE}|em|till?|cause|[2-9]0s)"),
    Rule(rf"(?:'(?=[nN](?:{_SPACE}|\Z))|[\x92\u2019])[nN]"),
    Rule(f"(?i:[ldj]|dunkin|somethin|ol){_APOSTROPHE}"),
    Rule(f"[A-HJ-XZn]{_ANY_APOSTROPHE}{_ALPHA}{{2,}}"),
    Rule(f"{_ALPHA}+[aeiouyAEIOUY]{_ANY_APOSTROPHE}[aeiouA-Z]{_ALPHA}*"),
    Rule(_any_of(ptb_words.WORDS_WITH_APOSTROPHES)),
    Rule(f"[yY]{_APOSTROPHE}", _ALPHA),
    # Addresses, handles and hashtags.
    Rule(r'(?i:https?)://[^ \n"<>|(){}]+' + _URL_END),
    Rule(r'(?i:www)\.(?:[^ \n"<>|.!?(){},]{1,64}+\.){1,9}[a-zA-Z]{2,4}' + _URL_PATH),
    Rule(r"""(?:[^ \n"`'|!(){},-_$]{1,64}+\.){1,9}(?i:com|net|org|edu)""" + _URL_PATH),
    Rule(r'<?[a-zA-Z0-9][^ \n"<>|(){}\xa0]{0,64}@' + rf"(?:{_MAIL_NAME}\.)*{_MAIL_NAME}>?"),
    Rule(f"@[A-Za-z_][A-Za-z_0-9]*|#(?:{_ALPHA}|{_MARK})+"),
    Rule(f"{_CLITIC}|{_NOT}", "[^A-Za-z]", _QUOTES),
    # Dates, numbers, fractions, pairs such as km/h, and currencies.
    Rule(r"\d{1,2}[-/]\d{1,2}[-/]\d{2,4}"),
    Rule(r"[-+]?(?:\d*+(?:[.:,\xad\u066b\u066c]\d++)++|\d++)"),
    Rule(r"[\u207a\u207b\u208a\u208b]?(?:[\u2070\xb9\xb2\xb3\u2074-\u2079]+|[\u2080-\u2089]+)"),
    Rule(r"(?:\d{1,4}[- \xa0])?\d{1,4}(?:\\?/|\u2044)\d{1,4}", spelling=_UNBROKEN),
    Rule(r"(?i:-[lr][rcs]b-|c\+\+|[cf]#|pro-|anti-)"),
    Rule(rf"{_SLASH_PIECE}(?:\\?/{_SLASH_PIECE}){{1,2}}"),
    Rule(r"[A-Z]*\$"),
    # Which dots stay on their words.
    Rule(_any_of(ptb_words.CLOSING_ABBREVIATIONS) + r"\.", "(?s:.{0,2})"),
    Rule(_any_of(ptb_words.CAPITALISED_ABBREVIATIONS, capitalised=True) + r"\.", "(?s:.{0,2})"),
    Rule(_any_of(ptb_words.ABBREVIATIONS) + r"\."),
    Rule(_any_of(ptb_words.NUMBER_ABBREVIATIONS) + r"\.", rf"{_SPACE}?\d"),
    Rule("[A-Za-z]", rf"\.{_SPACE}++(?:{_STARTER}|{_TAG}){_SPACE}"),
    Rule(r"(?:[A-Za-z]\.)++"),
    Rule(f"{_APOSTROPHE}[0-9][0-9]", _SPACE),
    Rule(_FILE_NAME, f"(?:{_SPACE}|[.?!,])"),
    *(Rule(rf"{shape}\.", r"[,;:\u3001]", _AMPERSAND) for shape in (_WORD, _HYPHENATED, _COMPOUND, _FIRM)),
    Rule(_PHONE, spelling=_ROUND_BRACKETS),
    # Emoticons and punctuation.
    Rule(r"[<>]?[:;=][-o*']?[()DPdpO\\{@|\[\]]", "[^A-Za-z0-9]", _ROUND_BRACKETS),
    Rule(rf"{_EYE}_{_EYE}|\({_EYE}[_.]?{_EYE}\)", spelling=_ROUND_BRACKETS),
    Rule(_any_of(" ".join(_SYMBOLS)), spelling=_SYMBOLS),
    Rule(r"&#\d{1,9};|-{5,}|@+|#+|_+|\*+|(?:\\\*){1,3}|[?!]+|<<|>>"),
    Rule(r'-{1,4}|\.{3,5}|\.(?:[ \xa0]\.){2,4}|"|&(?:quot|apos|nbsp|[mn]dash);', kept=False),
    # Compounds come late, so that an equally long number or emoticon wins.
    Rule(_HYPHENATED),
    Rule(_COMPOUND),
    Rule(_FIRM, spelling=_AMPERSAND),
    # An opening quote, unless it starts a clitic.
    Rule("'", r"[A-Za-z][^ \n\xa0]"),
    Rule(f"{_CLITIC}|{_NOT}", spelling=_QUOTES),
    Rule(r"''|[`\x91-\x94\u2018-\u201f\u2039\u203a\xab\xbb]{1,2}", spelling=_QUOTES),
    Rule(_KNOWN_SYMBOL),
    Rule("(?s:.)", kept=False),
)
