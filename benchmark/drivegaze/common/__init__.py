"""What every package may use: errors, atomic files, limits, progress and compilation."""
