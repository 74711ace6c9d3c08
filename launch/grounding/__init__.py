"""Building caption files, and turning them into what the grounding models take."""
