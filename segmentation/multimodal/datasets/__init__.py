"""Building the paper's simulated captions, from COCO or from MNIST."""
