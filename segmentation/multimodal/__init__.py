"""Learning words from captions and the image regions that they describe."""
