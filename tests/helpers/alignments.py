"""Small alignments, as intervals and as files."""

from pathlib import Path

from vqapc_jax.intervals import Interval

HEADER = 'File type = "ooTextFile"\nObject class = "TextGrid"\n\n'
LONG = (
    HEADER
    + """xmin = 0
xmax = 3
tiers? <exists>
size = 1
item []:
    item [1]:
        class = "IntervalTier"
        name = "Wörter"
        xmin = 0
        xmax = 3
        intervals: size = 3
        intervals [1]:
            xmin = 0
            xmax = 0.5
            text = ""
        intervals [2]:
            xmin = 0.5
            xmax = 1.25
            text = "ʃa ""b"" c"
        intervals [3]:
            xmin = 1.25
            xmax = 3
            text = "sp"
"""
)


def write(**files):
    for name, text in files.items():
        Path(name).write_text(text.replace(";", "\n"))


def textgrid(rows, names=("words",)):
    tier = f"-1 9 {len(rows)}\n" + "".join(f'{s} {e} "{label}"\n' for s, e, label in rows)
    tiers = "".join(f'"IntervalTier" "{name}" {tier}' for name in names)
    return f"{HEADER}-1 9 <exists> {len(names)}\n{tiers}"


def intervals(*rows):
    return [Interval("r", *row) for row in rows]
