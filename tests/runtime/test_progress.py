"""A progress bar counts what was done."""

import re

import pytest
from cases import cloud, make, may_not_converge


@pytest.mark.parametrize(
    "stop", [{"tol": 0}, {"tol": 0.05}, {"max_iter": 2}], ids=["labels", "tol", "limit"]
)
def test_the_loop_s_bar_ends_at_n_iter(stop, capsys):
    with may_not_converge():
        model = make("euclidean", refine=False, verbose=1, **stop).fit(cloud())
    counts = re.findall(r"\| (\d+/\d+) \[[^\]]*inertia", capsys.readouterr().err)
    assert counts[-1] == f"{model.n_iter_}/{model.n_iter_}"
