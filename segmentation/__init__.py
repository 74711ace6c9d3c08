"""Representations to words: units, word segmentation and its measures."""
