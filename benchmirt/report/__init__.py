"""Findings as sentences, charts and pages."""
