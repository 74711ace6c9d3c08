import numpy as np

from segmentation.eskmeans import landmarks


def test_landmarks_lie_in_the_deep_troughs():
    level = np.interp(
        range(100), [0, 15, 30, 45, 55, 65, 75, 88, 99], [0, 8, 3, 8, 7.8, 8, 2, 7, 0]
    )
    edges = landmarks(np.tile(level[:, None], 80))
    np.testing.assert_allclose(edges, [0, 30, 75, 100], atol=1)
    assert landmarks(np.zeros((1, 80))).tolist() == [0, 1]
