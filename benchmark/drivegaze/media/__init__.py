"""Images and arrays, in and out."""
