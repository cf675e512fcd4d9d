"""Words that the PTB tokenizer treats specially, found by trying words on it."""

# These keep a final dot in any letter case.
ABBREVIATIONS = """
    adj adm adv alex assoc asst atty attys ave brig capt cf cie cmdr col comdr cpl dept det dr drs elec
    ens ft gen gov govs hon insp invt jos lieut lt maj messrs mfg mlle mme mr mrs ms msgr mt mtg natl
    pfc ph pres prof profs pvt rep reps rev sen sens sfc sgt spc st ste supt supts treas vs wm
"""

# So do these, which may close a sentence and therefore part from a single letter after the dot.
CLOSING_ABBREVIATIONS = """
    al ala apr ariz assn aug bancorp bhd bldg blvd bros calif co colo conn corp cos ct dak dec ed.d esq est
    etc ext feb fla fri ga inc ind intl jan jr jul jun kan kans ky ltd mar md mich minn mo mon mont neb
    nev nov oct okla penn ph.d plc ppte ppty pte ptes pty ptys rd rt sep sept seq sq sr sys tel tenn thu
    thurs tue tues univ va vt wed wis wisc wyo
"""

# These keep it only if they start with a capital.
CAPITALISED_ABBREVIATIONS = """
    ark az del ill la mass miss ore pa tex wash
"""

# These keep it only before a number.
NUMBER_ABBREVIATIONS = """
    art ca fig figs no nos op pp prop
"""

# Before one of these, the dot of a single letter ends a sentence.
SENTENCE_STARTERS = """
    A About According Additionally After An As At But Earlier He Her Here However If In It Last Many
    More Mr. Ms. Now Once One Other Our She Since So Some Such That The Their Then There These They This
    We What When While Yet You
"""

# Each splits after its third letter.
CONTRACTIONS = "cannot gimme gonna gotta lemme wanna"

WORDS_WITH_APOSTROPHES = "c'mon cont'd. e'er ev'ry li'l nat'l nor'easter o'o s'mores"

# A name with one of these endings is one token even if it starts with a digit.
FILE_TYPES = """
    bat bmp c cgi class cpp dll doc docx exe gif gz h htm html jar java jpeg jpg mov mp3 pdf php pl png
    ppt ps py sql tar txt wav x xml zip
"""
