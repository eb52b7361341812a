"""The terms that tell each cluster's texts from the rest."""

import re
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
#: Pairs of words are counted too in texts this short on average: time against sense.
_SHORT_TEXT = 200
#: What a term with an English stop word counts for. "Not" or "top up" can still win.
_STOP_WORD_WORTH = 1 / 3
#: A phrase wins over its words unless they are this much commoner.
_PHRASE_WORTH = 1.5
#: Words that differ only in these endings are listed once.
_ENDING = re.compile(r"(?<=\w{3})(ing|ed|es|e|s)$")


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
        texts = list(map(str, texts))
        own = [step for step in column.steps if isinstance(step, VECTORIZERS)]
        is_short = np.mean(list(map(len, texts))) <= _SHORT_TEXT
        split = CountVectorizer(
            stop_words=own[0].stop_words if own else None,
            token_pattern=_WORD,
            ngram_range=(1, 2 if is_short else 1),
        ).build_analyzer()
    if not any(map(split, texts)):
        return sparse.csr_array((len(texts), 0)), []
    counter = CountVectorizer(analyzer=split)
    return counter.fit_transform(texts), counter.get_feature_names_out()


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
    worth, used = np.zeros(len(totals)), np.flatnonzero(totals)
    worth[used] = [_worth(names[term]) for term in used.tolist()]
    for cluster, size in enumerate(groups.sizes):
        span = slice(*amounts.indptr[cluster : cluster + 2])
        terms, own = amounts.indices[span], amounts.data[span]
        others, rest = np.maximum(totals[terms] - own, 0), groups.sizes.sum() - size
        inside, outside = ratio(own, size), ratio(others, rest)
        # Half a row keeps the score finite for a term that the rest never has.
        rarity = np.log(inside * (rest + 0.5) / (others + 0.5)) if rest else 1
        order = np.argsort(-inside * rarity * worth[terms], kind="stable")
        order = order[(inside > outside)[order]]
        found = (Term(str(names[terms[at]]), inside[at], outside[at]) for at in order)
        tops.append(_without_repeats(found, n_terms))
    return tops


def _worth(term: str) -> float:
    """Return what a term counts for. "Direct debit" says more than "my debit"."""
    is_stop = [word in ENGLISH_STOP_WORDS for word in str(term).split()]
    worth = _STOP_WORD_WORTH if any(is_stop) else 1
    return worth * _PHRASE_WORTH if len(is_stop) > len(set(is_stop)) == 1 else worth


def _without_repeats(terms: Iterable[Term], count: int) -> list[Term]:
    """Return the first `count` terms, but none that adds nothing to those before."""
    kept: list[Term] = []
    seen: set[str] = set()
    for term in terms:
        if len(kept) == count:
            break
        stems = {_ENDING.sub("", word) for word in term.name.split()}
        if seen.isdisjoint(stems):
            kept.append(term)
            seen.update(stems)
    return kept
