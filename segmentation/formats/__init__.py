"""Other programs' files. `alignments.READERS` lists the formats that are read."""
