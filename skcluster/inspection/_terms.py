"""The terms that tell each cluster's texts from the rest."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer

from skcluster._runtime.types import Matrix
from skcluster.inspection._columns import VECTORIZERS, Column
from skcluster.inspection._groups import Groups, ratio
from skcluster.inspection._words import is_missing, percent, show

#: A word of two characters or more, which may have an apostrophe in it.
_WORD = r"\w\w+(?:['\u2019]\w+)?"
#: What a term of English stop words alone counts for. "Not" or "top" can still win.
_STOP_WORD_WORTH = 1 / 3


class Term(NamedTuple):
    """A term, and the shares of rows that have it in a cluster and in the rest."""

    name: str
    inside: float
    outside: float

    @property
    def trait(self) -> str:
        """Say how this term sets the cluster apart."""
        return (
            f'"{show(self.name)}" in {percent(self.inside)} of rows, against '
            f"{percent(self.outside)} of the rest"
        )


def count_terms(column: Column) -> tuple[Matrix, Sequence[str]]:
    """Return a matrix that is non-zero where a text has a term, and the terms.

    These are the model's own terms if its first step has a vocabulary of words.
    Otherwise, as after hashing or for embeddings, the words are counted here.
    """
    texts = ["" if is_missing(text) else text for text in column.values]
    first: Any = column.steps[0] if column.steps else None
    if isinstance(first, VECTORIZERS) and first.analyzer not in ("char", "char_wb"):
        if isinstance(first, CountVectorizer):
            return first.transform(texts), first.get_feature_names_out()
        split = first.build_analyzer()
    else:
        own = [step for step in column.steps if isinstance(step, VECTORIZERS)]
        stop_words = own[0].stop_words if own else None
        words = CountVectorizer(stop_words=stop_words, token_pattern=_WORD)
        split = words.build_analyzer()
        texts = list(map(str, texts))
    terms = list(map(split, texts))
    if not any(terms):
        return sparse.csr_array((len(texts), 0)), []
    counter = CountVectorizer(analyzer=list)
    return counter.fit_transform(terms), counter.get_feature_names_out()


def top_terms(
    counts: Matrix, names: Sequence[str], groups: Groups, n_terms: int
) -> list[list[Term]]:
    """Return each cluster's best terms.

    A term in a share p of the cluster's rows and q of the rest scores p log(p / q): it
    must be common here and rare elsewhere.
    """
    n_rows = len(groups.labels)
    members = sparse.csr_array(
        (groups.weights, (groups.labels, np.arange(n_rows))), (groups.count, n_rows)
    )
    amounts = members @ sparse.csr_array(counts != 0)
    amounts.sort_indices()
    totals, tops = amounts.sum(axis=0), []
    worth = np.array(
        [1 if _content_words(name) else _STOP_WORD_WORTH for name in names]
    )
    for cluster, size in enumerate(groups.sizes):
        span = slice(*amounts.indptr[cluster : cluster + 2])
        terms, own = amounts.indices[span], amounts.data[span]
        others, rest = np.maximum(totals[terms] - own, 0), groups.sizes.sum() - size
        inside, outside = ratio(own, size), ratio(others, rest)
        # Half a row keeps the score finite for a term that the rest never has.
        rarity = np.log(inside * (rest + 0.5) / (others + 0.5)) if rest else 1
        order = np.argsort(-inside * rarity * worth[terms], kind="stable")
        order = order[inside[order] > outside[order]]
        found = (Term(str(names[terms[at]]), inside[at], outside[at]) for at in order)
        tops.append(_without_repeats(found, n_terms))
    return tops


def _content_words(term: str) -> set[str]:
    return set(str(term).split()) - ENGLISH_STOP_WORDS


def _without_repeats(terms: Iterable[Term], count: int) -> list[Term]:
    """Return the first `count` terms, but no phrase that adds nothing to the others."""
    kept: list[Term] = []
    seen: set[str] = set()
    for term in terms:
        if len(kept) == count:
            break
        if seen.isdisjoint(term.name.split()) or _content_words(term.name) - seen:
            kept.append(term)
            seen.update(term.name.split())
    return kept
