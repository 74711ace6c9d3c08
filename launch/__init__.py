"""Flags to files: one absl program for each command, and the report."""
