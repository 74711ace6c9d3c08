"""Audio to representations: features, the VQ-APC model, its training and its checkpoints."""
