"""Words that the tokenizer treats specially.

They were found by giving the original every string of up to four letters, and the words of WordNet.
"""

# These keep their dot, unless a letter follows it: `St.x` is one token.
ABBREVIATIONS = """
    adj adm adv alex assoc asst atty attys ave brig capt cf cie cmdr col comdr cpl dept det dr drs elec ens
    ft gen gov govs hon insp invt jos lieut lt maj messrs mfg mlle mme mr mrs ms msgr mt mtg natl pfc ph
    pres prof profs pvt rep reps rev sen sens sfc sgt spc st ste supt supts treas vs wm
"""

# These also keep it before a lone letter: `etc.x` is two tokens.
CLOSING_ABBREVIATIONS = """
    al ala apr ariz assn aug bancorp bhd bldg blvd bros calif co colo conn corp cos ct dak dec ed.d esq est
    etc ext feb fla fri ga inc ind intl jan jr jul jun kan kans ky ltd mar md mich minn mo mon mont neb nev
    nov oct okla penn ph.d plc ppte pptes ppty pptys pte ptes pty ptys rd rt sep sept seq sq sr sys tel tenn
    thu thurs tue tues univ va vt wed wis wisc wyo
"""

# The same, but only with a capital first letter.
CAPITALISED_ABBREVIATIONS = """
    Ark Az Del Ill La Mass Miss Ore Pa Tex Wash
"""

# These keep their dot only before a digit.
NUMBER_ABBREVIATIONS = """
    art ca fig figs no nos op pp prop
"""

# Before one of these, the dot of a single letter ends a sentence.
SENTENCE_STARTERS = """
    A About According Additionally After An As At But Earlier He Her Here However If In It Last Many More
    Mr. Ms. Now Once One Other Our She Since So Some Such That The Their Then There These They This We What
    When While Yet You
"""

# These make one token of a name that starts with a digit, such as `01.png`.
FILE_EXTENSIONS = """
    bat bmp c cgi class cpp dll doc docx exe gif gz h htm html jar java jpeg jpg mov mp3 pdf php pl png ppt
    ps py sql tar txt wav x xml zip
"""

# These are split after their third letter.
FUSED_WORDS = """
    cannot gimme gonna gotta lemme wanna
"""
