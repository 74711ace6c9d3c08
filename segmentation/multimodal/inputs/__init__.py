"""From captions to what the models take: an `InputEncoder` for each kind of speech or region."""
