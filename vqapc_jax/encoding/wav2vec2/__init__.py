"""wav2vec 2.0 and the models built like it: XLS-R, HuBERT and WavLM."""
