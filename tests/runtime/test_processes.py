"""Threads, forks, interrupts and limits, for every space."""

import inspect
import os
import shutil
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import MagicMock, Mock

import pytest
from cases import cloud, every_space, make
from joblib import cpu_count, parallel_config
from joblib.parallel import ThreadingBackend
from numpy.testing import assert_array_equal
from sklearn.model_selection import GridSearchCV
from threadpoolctl import ThreadpoolController, threadpool_info, threadpool_limits

import skcluster
from skcluster._runtime.blas import _set_counts
from skcluster._runtime.workers import Workers

posix_only = pytest.mark.skipif(
    sys.platform != "linux", reason="needs fork and rlimits"
)


def run(code, **env):
    """Run `code` in a new interpreter that can import `cases`; return its lines."""
    home = env.pop("path", str(Path(skcluster.__file__).parents[1]))
    path = os.pathsep.join([home, str(Path(__file__).parents[1])])
    done = subprocess.run(
        [sys.executable, "-P", "-c", textwrap.dedent(code)],
        env=os.environ | {"PYTHONPATH": path} | env,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def blas_threads():
    return [
        pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"
    ]


@every_space
@pytest.mark.parametrize("n_init", [1, 3])
def test_the_number_of_threads_changes_nothing(space, n_init):
    X = cloud(30_000 if space in ("euclidean", "cosine", "lowrank") else 2500, 5)
    first, *others = (make(space, 7, n_init=n_init, n_jobs=n).fit(X) for n in (1, 2, 5))
    for model in others:
        assert_array_equal(model.labels_, first.labels_)
        assert model.inertia_ == first.inertia_


@pytest.fixture
def threaded_blas():
    """Give BLAS a count that can be told from the limit of one."""
    # Inside a block of `threadpool_limits`, no other thread could change it.
    libraries = ThreadpoolController().select(user_api="blas").lib_controllers
    before = [(library, library.num_threads) for library in libraries]
    _set_counts((library, 2) for library in libraries)
    yield
    _set_counts(before)


@every_space
@pytest.mark.usefixtures("threaded_blas")
def test_fits_at_once_equal_serial_ones_and_leave_blas_alone(space):
    X, before = cloud(2500), blas_threads()

    def fit(seed):
        return make(space, 6, random_state=seed).fit(X).transform(X)

    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(fit, range(4))), list(map(fit, range(4))))
    assert blas_threads() == before


@pytest.mark.usefixtures("threaded_blas")
def test_blas_is_restored_by_whichever_thread_finishes_last():
    before = blas_threads()
    with ThreadPoolExecutor(1) as other:
        with Workers():
            second = other.submit(Workers().__enter__).result()
        assert set(other.submit(blas_threads).result()) <= {1}
        other.submit(second.__exit__).result()
        assert blas_threads() == other.submit(blas_threads).result() == before


def test_the_default_number_of_threads_follows_blas():
    with threadpool_limits(2), Workers() as workers:
        assert workers.count == min(2, cpu_count())
    with threadpool_limits(1), Workers() as workers:
        assert workers.count == 1
    with threadpool_limits(1), Workers(3) as workers:
        assert workers.count == 3
        meeting = threading.Barrier(3, timeout=60)
        assert sorted(workers.map(lambda _: meeting.wait(), range(3))) == [0, 1, 2]


def library(api, count, layer=None):
    """Return what threadpoolctl knows of a loaded library."""
    return Mock(user_api=api, num_threads=count, threading_layer=layer)


@pytest.mark.parametrize(
    ("libraries", "cores", "expected"),
    [
        ([library("blas", 6, "pthreads"), library("blas", 1, "disabled")], 8, 6),
        ([library("openmp", 3)], 8, 3),
        ([library("blas", 64, "pthreads")], 4, 4),
        ([], 5, 5),
    ],
    ids=["opencv", "mac", "quota", "unknown"],
)
def test_the_default_is_the_tightest_real_cap(libraries, cores, expected, monkeypatch):
    def controller(api):
        return MagicMock(lib_controllers=[e for e in libraries if e.user_api == api])

    monkeypatch.setattr("skcluster._runtime.blas._controller", controller)
    monkeypatch.setattr("skcluster._runtime.workers.cpu_count", lambda: cores)
    with Workers() as workers:
        assert workers.count == expected


@pytest.mark.parametrize("answer", [1, 32], ids=["in a worker", "on a cluster"])
def test_n_jobs_means_the_same_under_any_joblib_backend(answer):
    class Backend(ThreadingBackend):
        def effective_n_jobs(self, n_jobs):
            return answer

    for n_jobs, expected in (2, 2), (-1, cpu_count()), (-1000, 1):
        with parallel_config(Backend()), Workers(n_jobs) as workers:
            assert workers.count == expected


def test_a_thread_that_outlives_the_main_one_can_predict():
    code = """
        import threading
        from cases import cloud, make

        X = cloud(20_000)
        model = make("lowrank", n_jobs=2).fit(X)

        def late():
            threading.main_thread().join()
            print((model.predict(X) == model.labels_).all())

        threading.Thread(target=late).start()
    """
    assert run(code) == ["True"]


def test_a_parallel_search_does_not_oversubscribe():
    def threads(model, X):
        with Workers(model.n_jobs) as workers:
            return workers.count

    search = GridSearchCV(
        make("euclidean"), {"n_clusters": [2, 3]}, scoring=threads, n_jobs=2
    )
    assert search.fit(cloud()).best_score_ <= max(1, os.cpu_count() // 2)


@posix_only
def test_a_forked_child_fits_after_its_parent():
    code = """
        import multiprocessing
        from cases import SPACES, cloud, make

        def fit(space):
            return make(space, n_jobs=2).fit(cloud(2500)).inertia_

        parent = list(map(fit, SPACES))
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(pool.map(fit, SPACES) == parent)
    """
    assert run(code) == ["True"]


@posix_only
def test_ctrl_c_stops_a_long_fit_and_its_threads():
    # Each of these fits would take hours, so only an interrupt that works can pass.
    code = """
        import os, signal, threading
        from cases import SPACES, cloud, make

        # A shell's background jobs inherit a SIGINT that is ignored.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        for space in SPACES:
            make(space, 40).fit(cloud(15_000, 5))  # the fit is to be past compiling
            model = make(space, n_jobs=2).fit(cloud(2500, 5))
            model.set_params(n_clusters=40, n_init=10**6)
            timer = threading.Timer(0.7, os.kill, (os.getpid(), signal.SIGINT))
            X = cloud(15_000, 5)
            timer.start()
            try:
                model.fit(X)
            except KeyboardInterrupt:
                timer.join()
            for thread in set(threading.enumerate()) - {threading.current_thread()}:
                thread.join(30)
            print(len(model.labels_), threading.active_count())
    """
    assert run(code) == ["2500 1"] * 5


@posix_only
def test_work_beyond_a_memory_cap_is_refused_with_advice():
    code = """
        import resource
        import psutil
        from cases import cloud, make
        from skcluster.metrics import kernel_distances

        X = cloud(200_000)
        make("lowrank").fit(X[:500])
        cap = psutil.Process().memory_info().vms + 2**30
        resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
        for work in (
            make("exact", 2000, algorithm="exact").fit,
            make("lowrank", n_landmarks=50_000).fit,
            make("graph", n_neighbors=5000).fit,
            make("graph", 5000).fit,
            kernel_distances,
        ):
            try:
                work(X)
            except MemoryError as error:
                print(error)
    """
    advice = "fewer clusters", "n_landmarks", "n_neighbors", "fewer clusters", "sample"
    for line, words in zip(run(code), advice, strict=True):
        assert words in line


@pytest.fixture
def package(tmp_path):
    """Return a copy of the package, with nothing compiled."""
    source, ignore = Path(skcluster.__file__).parent, shutil.ignore_patterns("__pyc*")
    return shutil.copytree(source, tmp_path / "skcluster", ignore=ignore)


HELPER = """
from typing import NamedTuple
from skcluster._runtime.compile import inner

class {name}(NamedTuple):
    value: int

make = {name}
scaled = inner(lambda value: {factor} * value)
"""
LOOP = """
from skcluster._runtime.compile import compiled
from skcluster.helper import scaled

@compiled
def loop(box):
    return scaled(box.value)
"""
CALL = """
from skcluster.helper import make
from skcluster.loop import loop
print(loop(make(1)), len(loop.stats.cache_hits))
"""


def test_a_change_to_another_file_compiles_afresh(package, tmp_path):
    (package / "loop.py").write_text(LOOP)
    printed = []
    for name, factor in ("Old", 2), ("Old", 2), ("Renamed", 30):
        (package / "helper.py").write_text(HELPER.format(name=name, factor=factor))
        printed += run(CALL, path=str(tmp_path), NUMBA_CACHE_DIR=str(tmp_path / "c"))
    assert printed == ["2 0", "2 1", "30 0"]
    assert len(list(tmp_path.rglob("*.nbi"))) == 1


@posix_only
def test_a_cache_that_cannot_be_written_costs_only_time(package, tmp_path):
    (package / "loop.py").write_text(LOOP)
    (package / "helper.py").write_text(HELPER.format(name="Box", factor=2))
    full = "import skcluster, resource as r; r.setrlimit(r.RLIMIT_FSIZE, (9, 9))"
    assert run(full + CALL, path=str(tmp_path)) == ["2 0"]


def test_an_install_with_nowhere_to_cache(package, tmp_path):
    # Files in place of the cache directories stop even a superuser from writing there.
    for module in package.rglob("__init__.py"):
        module.with_name("__pycache__").touch()
    nowhere = str(package / "__pycache__")
    code = """
        import skcluster
        from cases import SIX_ROWS
        print(skcluster.__file__)
        print(round(skcluster.LloydKMeans(2).fit(SIX_ROWS).inertia_, 2))
    """
    places = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], nowhere)
    assert run(code, path=str(tmp_path), **places) == [
        str(package / "__init__.py"),
        "15.98",
    ]
    assert not list(tmp_path.rglob("*.nbi"))


def test_a_fit_works_where_numba_is_switched_off(tmp_path):
    code = """
        import numba, skcluster
        from cases import SIX_ROWS
        print(round(skcluster.LloydKMeans(2).fit(SIX_ROWS).inertia_, 2))
        print(numba.njit(own := lambda: 0) is own)
    """
    lines = run(code, NUMBA_DISABLE_JIT="1", NUMBA_CACHE_DIR=str(tmp_path))
    assert lines == ["15.98", "True"]


@pytest.mark.parametrize("name", skcluster.__all__)
def test_an_estimator_shows_its_source(name):
    assert inspect.getsource(getattr(skcluster, name)).startswith(f"class {name}(")


def test_public_modules_are_imported_when_first_named():
    code = """
        import sys, skcluster
        print("skcluster.metrics" in sys.modules, hasattr(skcluster, "nothing"))
        print(skcluster.metrics.__name__, skcluster.datasets.__name__)
    """
    assert run(code) == ["False False", "skcluster.metrics skcluster.datasets"]


def test_optional_packages_are_imported_only_when_used():
    code = """
        import sys
        import skcluster.metrics
        from cases import SPACES, cloud, make
        for space in SPACES:
            make(space).fit(cloud()).score(cloud())
        print({"dask", "matplotlib", "tqdm.auto"} & set(sys.modules))
    """
    assert run(code) == ["set()"]
