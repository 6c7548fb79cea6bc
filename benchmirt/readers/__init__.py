"""One module per input format; each yields the same pieces of the response table."""
