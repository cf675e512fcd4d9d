"""The sizes past which files of text, tables and archives are refused. docs/limits.md explains each."""

MOST_FILES = 5_000_000
MOST_DEPTH = 32
MOST_FILE_BYTES = 1 << 30  # of a file that is read whole: one map, picture or table
MOST_ARCHIVE_BYTES = 1 << 42
# Blank arrays and bitmaps do shrink a thousandfold. A large PNG, JPEG or table that does so is a bomb.
MOST_SHRINKAGE, LARGE_MEMBER_BYTES = 200, 16 << 20

MOST_TITLE_ROWS = 30
MOST_COLUMNS = 16_384  # as in Excel
MOST_CELLS = 50_000_000
MOST_WORKBOOK_MEMORY = 2 << 30
MOST_NAME_CHARACTERS = 1_000

MOST_AXES = 50
MOST_STRATA = 200
MOST_ROWS_PER_FRAME, FEW_LABELLED_FRAMES = 10, 1_000_000

MOST_HOURS = 48
MOST_TRACK_FRAMES = 20_000_000
MOST_CLIP_FRAMES = 100_000

MAX_CHARACTERS = 100_000
# METEOR's time and memory grow with the matches of a pair. Prose of the greatest length stays below this.
MAX_MATCHES = 30_000_000

MOST_CARD_BYTES = 16 << 10  # tomllib's memory grows with the square of a dotted key's length
