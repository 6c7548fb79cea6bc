"""The command line. It parses and prints; the library does the work."""
