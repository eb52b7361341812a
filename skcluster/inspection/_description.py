"""The result of `describe_clusters`, and its forms as text, HTML and a data frame."""

import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from html import escape
from typing import Any

from skcluster.inspection._words import counted, percent, shorten, show

#: The width at which prose is wrapped, and the most that is shown of one text.
_LINE_WIDTH, _TEXT_WIDTH = 88, 160
#: The most columns, and characters in each, that a printed example has.
_EXAMPLE_COLUMNS, _CELL_WIDTH = 10, 40
#: Significant digits of an example's values: enough to find its row by.
_EXAMPLE_DIGITS = 6


@dataclass(frozen=True)
class Cluster:
    """What `describe_clusters` found for one cluster.

    Attributes
    ----------
    label : int or None
        The cluster's number; -1 for trimmed rows, and None for all rows together.
    size : int
        Its number of rows.
    share : float
        Its share of the rows.
    typical : dict
        For each column, the median or the commonest category. Medians skip gaps.
    categories : dict
        For each column of categories, the three commonest with their shares.
    traits : list of str
        What sets it apart from the rest, strongest first.
    terms : list of str
        The terms that mark its texts, strongest first.
    examples : list of str or of dict
        Its most typical texts or rows.
    example_indices : list of int
        Their positions in `X`.

    Examples
    --------
    >>> from skcluster import LloydKMeans
    >>> from skcluster.inspection import describe_clusters
    >>> X = [[1], [2], [4], [20], [22]]
    >>> cluster = describe_clusters(LloydKMeans(2, init=[[0], [20]]).fit(X), X)[0]
    >>> cluster.share, cluster.typical, cluster.example_indices
    (0.6, {'x0': 2.0}, [1, 0, 2])
    """

    label: int | None
    size: int
    share: float
    typical: dict[str, Any]
    categories: dict[str, dict[Any, float]]
    traits: list[str]
    terms: list[str]
    examples: list[Any]
    example_indices: list[int]


class Description(Mapping[int, Cluster]):
    """The result of `describe_clusters`: a mapping from each label to its `Cluster`.

    Attributes
    ----------
    overall : Cluster
        The size and typical values of all rows together.
    n_rows_read : int
        The rows behind everything but the sizes: all of them, or a sample.

    Examples
    --------
    >>> from skcluster import LloydKMeans
    >>> from skcluster.inspection import describe_clusters
    >>> X = [[1], [2], [4], [20], [22]]
    >>> description = describe_clusters(LloydKMeans(2, init=[[0], [20]]).fit(X), X)
    >>> {label: cluster.size for label, cluster in description.items()}
    {0: 3, 1: 2}
    """

    def __init__(
        self,
        clusters: list[Cluster],
        overall: Cluster,
        n_rows_read: int,
        cells: dict[str, list[str]],
    ) -> None:
        self._clusters: dict[Any, Cluster] = {each.label: each for each in clusters}
        self.overall, self.n_rows_read = overall, n_rows_read
        self._cells = cells

    def __getitem__(self, label: int) -> Cluster:
        return self._clusters[label]

    def __iter__(self) -> Iterator[int]:
        return iter(self._clusters)

    def __len__(self) -> int:
        return len(self._clusters)

    def to_frame(self) -> Any:
        """Return a pandas data frame with a row for each cluster.

        Returns
        -------
        frame : pandas.DataFrame
            Indexed by label. It has ``size``, ``share``, every column's typical value,
            ``traits``, ``terms`` if there are texts, and ``examples``. A column of
            yours with one of those names gets " (typical)" after it.
        """
        import pandas as pd

        rows, has_terms = [], any(each.terms for each in self.values())
        for each in self.values():
            first = {"size": each.size, "share": each.share}
            last: dict[str, Any] = {"traits": "; ".join(each.traits)}
            last |= {"terms": ", ".join(each.terms)} if has_terms else {}
            last |= {"examples": each.examples}
            typical = {
                f"{name} (typical)" if name in first | last else name: value
                for name, value in each.typical.items()
            }
            rows.append(first | typical | last)
        return pd.DataFrame(rows, index=pd.Index(list(self), name="cluster"))

    def __repr__(self) -> str:
        lines = textwrap.wrap(self._heading(), _LINE_WIDTH)
        if self._cells:
            lines += ["", *_aligned(self._overview())]
        for each in self.values():
            name = "Outliers (-1)" if each.label == -1 else f"Cluster {each.label}"
            size = f"{counted(each.size, 'row')} ({percent(each.share, 1)})"
            lines += ["", f"{name}: {size}"]
            if each.terms:
                lines.append(f"  Terms: {_terms(each)}")
            lines += [f"  - {trait}" for trait in self._traits(each)]
            if each.examples:
                lines.append(f"  {'Farthest' if each.label == -1 else 'Typical'}:")
                lines += [f"    {line}" for line in self._example_lines(each)]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        header, *rows = self._overview()
        clusters = [*self.values(), self.overall]
        prose = {
            "terms": [[_terms(each)] * bool(each.terms) for each in clusters],
            "what sets it apart": [self._traits(each) for each in clusters],
        }
        prose = {title: cells for title, cells in prose.items() if any(cells)}
        lines = [
            _tags("th", header, "right") + _tags("th", [*prose, "examples"], "left")
        ]
        for at, (row, each) in enumerate(zip(rows, clusters, strict=True)):
            cells = ["<br>".join(map(escape, cells[at])) for cells in prose.values()]
            cells.append(self._example_html(each))
            lines.append(_tags("td", row, "right") + _tags("td", cells, "left", str))
        # The classes keep a notebook from typesetting the text between two "$".
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'
            f"<p>{escape(self._heading())}</p>\n<table>\n"
            f"<thead><tr>{lines[0]}</tr></thead>\n<tbody>\n"
            + "".join(f"<tr>{line}</tr>\n" for line in lines[1:])
            + "</tbody></table></div>"
        )

    def _heading(self) -> str:
        n_rows, n_columns = self.overall.size, len(self.overall.typical)
        n_clusters = len(self) - (-1 in self)
        sentences = [f"{counted(n_rows, 'row')} in {counted(n_clusters, 'cluster')}."]
        if self._cells:
            has_levels = not self._cells.keys().isdisjoint(self.overall.categories)
            also = ", or the commonest category" * has_levels
            sentences.append(f"The table gives each column's median{also}.")
        if len(self._cells) < n_columns:
            shown = f"{len(self._cells)} of {n_columns:,} columns"
            sentences.append(f"It shows the {shown} that say most.")
        if self.n_rows_read < n_rows:
            sample = f"a sample of {self.n_rows_read:,} rows"
            sentences.append(f"Sizes are exact; the rest is from {sample}.")
        return " ".join(sentences)

    def _overview(self) -> list[list[str]]:
        """Return the table of sizes and typical values, with its header."""
        names = [shorten(show(name), _CELL_WIDTH) for name in self._cells]
        return [["cluster", "rows", "share", *names]] + [
            [
                {None: "all", -1: "outliers"}.get(each.label, str(each.label)),
                f"{each.size:,}",
                percent(each.share, 1),
                *(cells[at] if each.size else "" for cells in self._cells.values()),
            ]
            for at, each in enumerate([*self.values(), self.overall])
        ]

    def _traits(self, cluster: Cluster) -> list[str]:
        """Return the traits to show. Those of terms would repeat the list of terms."""
        if cluster.terms and not self._cells:
            return []
        if cluster.traits or not self._cells or cluster.size in (0, self.overall.size):
            return cluster.traits
        return ["no single column sets it apart"]

    def _example_table(self, cluster: Cluster) -> list[list[str]]:
        names = list(cluster.examples[0])
        if len(names) > _EXAMPLE_COLUMNS:
            hidden = self.overall.typical.keys() - self._cells.keys()
            names = [name for name in names if name not in hidden]
        return [["row", *(shorten(show(name), _CELL_WIDTH) for name in names)]] + [
            [
                str(index),
                *(
                    shorten(show(row[name], _EXAMPLE_DIGITS), _CELL_WIDTH)
                    for name in names
                ),
            ]
            for index, row in zip(
                cluster.example_indices, cluster.examples, strict=True
            )
        ]

    def _example_lines(self, cluster: Cluster) -> list[str]:
        if cluster.examples[0] == {}:
            return [f"rows {', '.join(map(str, cluster.example_indices))}"]
        if isinstance(cluster.examples[0], dict):
            return _aligned(self._example_table(cluster))
        return [f'"{shorten(show(text), _TEXT_WIDTH)}"' for text in cluster.examples]

    def _example_html(self, cluster: Cluster) -> str:
        if not cluster.examples:
            return ""
        if not (cluster.examples[0] and isinstance(cluster.examples[0], dict)):
            return "<br>".join(map(escape, self._example_lines(cluster)))
        table = escape("\n".join(self._example_lines(cluster)))
        summary = counted(len(cluster.examples), "row")
        return f"<details><summary>{summary}</summary><pre>{table}</pre></details>"


def _terms(cluster: Cluster) -> str:
    return ", ".join(shorten(show(term), _CELL_WIDTH) for term in cluster.terms)


def _aligned(table: list[list[str]]) -> list[str]:
    """Return the rows of a table as lines, with each column flush right."""
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return ["  ".join(map(str.rjust, row, widths)).rstrip() for row in table]


def _tags(tag: str, cells: list[str], side: str, as_html: Any = escape) -> str:
    style = f"text-align: {side}; vertical-align: top"
    return "".join(f'<{tag} style="{style}">{as_html(cell)}</{tag}>' for cell in cells)
