"""Tables for `results.md`."""

from collections.abc import Iterable


def markdown_table(header: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    titles = list(header)
    lines = titles, ["---"] * len(titles), *rows
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
