"""Words in connected speech of any vocabulary, from any encoder's frames.

`method` puts the frames on one `axis`, finds `pauses` if no VAD did, scores `boundaries`, tiles the
speech with spans that resemble `exemplars`, and groups those into `word_types`.
"""
