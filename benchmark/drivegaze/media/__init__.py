"""Reading pictures, videos, arrays, tables and texts from users' files."""
