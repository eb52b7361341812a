"""The manual's code runs, and its links and signatures are current."""

import inspect
import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

from skcluster import KernelKMeans, LloydKMeans

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def code_of(page):
    return re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize(
    "page", list(filter(code_of, PAGES)), ids=lambda page: page.name
)
def test_the_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    exec(compile("\n".join(code_of(page)), page.name, "exec"), {})
    plt.close("all")


def test_every_link_leads_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(
            r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
        ):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                titles = re.findall(
                    r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE
                )
                assert anchor in [title.lower().replace(" ", "-") for title in titles]


@pytest.mark.parametrize("estimator", [LloydKMeans, KernelKMeans])
def test_the_documented_defaults_are_the_real_ones(estimator):
    text = (ROOT / "docs/api.md").read_text("utf-8")
    listed = re.search(rf"{estimator.__name__}\((n_clusters.*?)\)", text, re.DOTALL)[1]
    defaults = eval(f"dict({listed.replace('*,', '')})")
    assert defaults == estimator().get_params()
    assert list(defaults) == list(inspect.signature(estimator).parameters)
