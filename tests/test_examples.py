"""Every example runs from an empty directory, and finds what it claims to."""

import ast
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from matplotlib.image import imread
from nbclient import NotebookClient

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def run(tmp_path):
    """Return a function that runs a script and gives back what it printed."""

    def run(name, *, draws=False):
        picture = tmp_path / "picture.png"
        command = [str(EXAMPLES / f"{name}.py"), *[str(picture)] * draws]
        done = subprocess.run(
            [sys.executable, *command],
            cwd=tmp_path,
            env=os.environ | {"MPLBACKEND": "agg", "PYTHONIOENCODING": "utf-8"},
            capture_output=True,
            encoding="utf-8",
        )
        assert done.returncode == 0, done.stderr
        assert "Warning" not in done.stderr
        assert list(tmp_path.iterdir()) == [picture] * draws
        if draws:
            assert imread(picture).std() > 0.05
        return done.stdout

    return run


def numbers_after(words, text):
    return [float(found) for found in re.findall(rf"{words} +(-?\d+\.\d+)", text)]


def test_every_script_has_a_test():
    scripts = {f"test_{path.stem}" for path in EXAMPLES.glob("*.py")}
    assert scripts
    assert scripts <= set(globals())


def test_quickstart(run):
    printed = run("quickstart")
    lloyd_digits, lloyd_rings = numbers_after("LloydKMeans", printed)
    rbf_digits, rbf_rings = numbers_after("rbf", printed)
    (graph_digits,) = numbers_after("nearest_neighbors", printed)
    assert min(lloyd_digits, rbf_digits, graph_digits) > 0.55
    assert lloyd_rings < 0.1
    assert rbf_rings == 1


def test_six_rows(run):
    printed = run("six_rows", draws=True)
    assert re.findall(r"labels +(.*)", printed)[0] == "[0, 1, 1, 1, 1, 1]"
    assert "[[1.1667, 1.4667], [7.3333, 9.0]]" in printed
    assert numbers_after("inertia", printed)[-1] == 15.98


def test_smiley(run):
    printed = run("smiley", draws=True)
    lloyd, kernel = numbers_after("index", printed)
    assert "'n_clusters': 4" in printed
    assert lloyd < 0.5
    assert kernel >= 0.99


def test_mercer_kernels(run):
    poly, rbf, sigmoid = numbers_after("index", run("mercer_kernels", draws=True))
    assert rbf == 1
    assert max(poly, sigmoid) < 0.9


def test_customers(run):
    printed = run("customers", draws=True)
    first, segments, refit = re.split(r"^[23]\. .*", printed, flags=re.MULTILINE)
    assert re.search(r"^ +1  basket \d{3}", first, re.MULTILINE)  # the typo
    assert "region is" in first
    assert "region is" not in segments
    shares = re.findall(r"Cluster \d: .* \((.*)%\)", segments)
    assert len(shares) == 4
    assert min(map(float, shares)) >= 9.9  # a tenth of those that are not trimmed
    leading = re.findall(r"Cluster \d: .*\n  - (\w+)", segments)
    assert [leading[0], *leading[2:]] == ["orders", "basket", "days_since"]
    assert re.search(r"Farthest:\n.*\n +\d+ +12999 ", segments)
    assert numbers_after("aligned:", refit)[0] > 0.9


def test_texts(run):
    printed = run("texts", draws=True)
    topics = re.findall(r"Terms: (.*)", printed)
    subjects = ["parcel", "refund", "password", "payment", "subscription"]
    assert all(word in topic for word, topic in zip(subjects, topics, strict=False))
    parcel, password, stray = re.findall(r"goes to: (.*)", printed)
    assert "parcel" in parcel
    assert "password" in password
    assert stray == "a person"


def test_photo_colors(run):
    printed = run("photo_colors", draws=True)
    assert "273,280 pixels" in printed
    assert 5 < numbers_after("error:", printed)[0] < 12


def test_million_rows(run):
    printed = run("million_rows", draws=True)
    assert printed.count("1,000,000 rows") == 2
    assert min(numbers_after("index", printed)) >= 0.98


def test_csv_in_chunks(run):
    printed = run("csv_in_chunks")
    assert "100,000 rows" in printed
    assert numbers_after("index", printed)[0] >= 0.98


def test_dask_array(run):
    printed = run("dask_array")
    sizes = ast.literal_eval(re.search(r"\[.*\]", printed)[0])
    assert sizes == pytest.approx([100_000] * 5, rel=0.02)
    assert numbers_after("within", printed)[0] < 0.05


def test_the_notebook_is_stored_without_outputs():
    notebook = nbformat.read(EXAMPLES / "tour.ipynb", as_version=4)
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") for cell in notebook.cells)


def test_the_notebook_runs(tmp_path, monkeypatch):
    # A kernel of its own, since the user's "python3" may be another interpreter.
    kernel = tmp_path / "kernels" / "current"
    kernel.mkdir(parents=True)
    argv = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    spec = {"argv": argv, "display_name": "current", "language": "python"}
    (kernel / "kernel.json").write_text(json.dumps(spec))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.delenv("MPLBACKEND", raising=False)

    notebook = nbformat.read(EXAMPLES / "tour.ipynb", as_version=4)
    NotebookClient(notebook, kernel_name="current").execute(cwd=tmp_path)

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    kinds = [kind for output in outputs for kind in output.get("data", ())]
    assert kinds.count("image/png") == 5
    assert "text/html" in kinds
    assert "application/vnd.jupyter.widget-view+json" in kinds
    assert not [output for output in outputs if output.get("name") == "stderr"]
    printed = "".join(output.get("text", "") for output in outputs)
    assert numbers_after("index", printed)[0] >= 0.99
