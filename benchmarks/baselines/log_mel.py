"""Log-Mel energies from two libraries."""

import numpy as np


def kaldi(samples: np.ndarray) -> np.ndarray:
    import kaldi_native_fbank

    options = kaldi_native_fbank.FbankOptions()
    options.frame_opts.dither, options.frame_opts.window_type = 0, "hamming"
    options.mel_opts.num_bins = 80
    bank = kaldi_native_fbank.OnlineFbank(options)
    bank.accept_waveform(16000, samples)
    bank.input_finished()
    return np.reshape([bank.get_frame(index) for index in range(bank.num_frames_ready)], (-1, 80))


def librosa(samples: np.ndarray) -> np.ndarray:
    """As near to Kaldi as its options go. It keeps each frame's mean, which shows in low bins."""
    import librosa

    # librosa centres the window in the FFT's 512 samples.
    emphasised = np.pad(librosa.effects.preemphasis(samples), 56)
    window = {"n_fft": 512, "win_length": 400, "hop_length": 160, "window": np.hamming}
    filters = {"sr": 16000, "n_mels": 80, "fmin": 20, "htk": True, "norm": None}
    energies = librosa.feature.melspectrogram(y=emphasised, center=False, **window, **filters)
    return np.log(np.maximum(energies.T, np.finfo(np.float32).eps))
