"""The thesis's figures for its agent, and the action sets on which it measured them."""

from typing import NamedTuple


class Published(NamedTuple):
    """Of the actions per episode."""

    mean: float
    deviation: float


# By the numbers of actions and of valid ones.
TABLES = {
    15: {
        (500, 50): Published(1521.04, 405.67),
        (500, 60): Published(986.02, 307.90),
        (500, 70): Published(514.16, 239.30),
        (500, 80): Published(291.60, 202.38),
        (500, 90): Published(268.18, 199.05),
        (500, 100): Published(169.66, 159.59),
        (500, 150): Published(88.04, 99.91),
        (500, 200): Published(68.80, 73.66),
        (500, 250): Published(56.76, 57.70),
        (500, 300): Published(53.24, 46.11),
        (500, 350): Published(49.42, 39.06),
        (500, 400): Published(48.12, 35.34),
        (500, 450): Published(46.78, 30.00),
        (500, 500): Published(46.52, 29.42),
    },
    17: {
        (200, 200): Published(38.78, 29.77),
        (300, 200): Published(46.30, 43.15),
        (400, 200): Published(58.48, 61.04),
        (500, 200): Published(68.80, 73.66),
        (600, 200): Published(105.14, 100.60),
        (700, 200): Published(106.92, 108.49),
        (800, 200): Published(144.04, 131.37),
        (900, 200): Published(160.02, 152.38),
        (1000, 200): Published(242.60, 159.49),
        (1100, 200): Published(458.10, 188.27),
        (1200, 200): Published(604.84, 199.49),
        (1300, 200): Published(832.98, 214.39),
    },
}

# The settings that each figure draws, under the table that holds them.
TABLE_FIGURES = {
    15: {
        12: [(500, valid) for valid in range(50, 501, 50)],
        13: [(500, valid) for valid in range(50, 101, 10)],
        14: [(500, valid) for valid in range(250, 501, 50)],
    },
    17: {
        15: [(actions, 200) for actions in range(200, 1001, 100)],
        16: [(actions, 200) for actions in range(1000, 1301, 100)],
    },
}

# Tables 20 to 24. A row is one run of a segmenter: its segments, then those heard as zero to nine.
# The number in a name is the size of the codebook.
SEGMENTATIONS = {
    "AG 128": [
        (251, 12, 8, 9, 11, 6, 6, 8, 7, 3, 7),
        (243, 11, 7, 8, 8, 6, 6, 6, 5, 3, 5),
        (249, 11, 11, 7, 9, 6, 6, 9, 6, 3, 8),
        (249, 12, 7, 8, 10, 7, 4, 8, 8, 2, 6),
        (239, 8, 6, 8, 7, 6, 7, 8, 7, 2, 7),
    ],
    "AG 256": [
        (478, 22, 19, 15, 12, 13, 15, 11, 17, 9, 24),
        (478, 23, 20, 15, 13, 14, 16, 11, 19, 6, 22),
        (486, 23, 19, 17, 16, 15, 16, 10, 18, 8, 23),
        (480, 22, 21, 16, 14, 13, 15, 11, 18, 7, 23),
        (483, 24, 20, 15, 16, 13, 14, 11, 19, 7, 24),
    ],
    "AG 512": [
        (453, 22, 16, 19, 10, 20, 13, 13, 14, 7, 18),
        (455, 20, 14, 19, 11, 21, 13, 12, 16, 7, 17),
        (453, 22, 14, 20, 11, 21, 13, 12, 14, 8, 17),
        (457, 21, 15, 20, 11, 19, 12, 11, 14, 6, 16),
        (454, 21, 15, 20, 11, 20, 13, 13, 15, 8, 17),
    ],
    "TP 128": [(231, 10, 8, 7, 8, 10, 6, 4, 11, 6, 5)],
    "TP 256": [(424, 17, 13, 10, 7, 12, 13, 9, 13, 4, 13)],
    "TP 512": [(411, 14, 12, 9, 12, 12, 12, 5, 12, 11, 19)],
    "ES-KMeans": [
        (736, 40, 33, 26, 28, 29, 26, 25, 34, 16, 28),
        (712, 41, 35, 26, 28, 31, 26, 25, 35, 16, 27),
        (741, 40, 32, 26, 30, 29, 24, 20, 35, 15, 28),
        (746, 41, 33, 25, 27, 29, 26, 18, 30, 17, 28),
        (736, 41, 33, 26, 28, 29, 26, 23, 32, 13, 27),
    ],
}

SEGMENTATION_FIGURES = {
    9: ["AG 128", "AG 256", "AG 512"],
    10: ["TP 128", "TP 256", "TP 512"],
    11: ["AG 128", "AG 256", "AG 512", "TP 128", "TP 256", "TP 512"],
    17: ["AG 512", "ES-KMeans"],
}

# Sections 6.1.2 and 6.3.2: how many more actions the first episode took with one than with another.
FIRST_EPISODE_CHANGES = {
    ("AG 256", "AG 128"): -0.44,
    ("AG 512", "AG 128"): -0.37,
    ("TP 128", "TP 512"): 0.12,
    ("ES-KMeans", "AG 512"): -0.22,
}
