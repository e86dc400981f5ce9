"""Long work reports its progress, and can be cut short."""

import sys
import threading

import child
import eigenpca
import numpy as np
import pytest
import scipy.sparse
import zarr

X = np.random.default_rng(0).standard_normal((3000, 20))
# Hours of work, in no memory.
ENDLESS = np.broadcast_to(X[0], (10**12, 20))

ROUTES = {
    "dense": lambda progress: eigenpca.fit(X, progress=progress),
    "tiny": lambda progress: eigenpca.fit(X[:3], progress=progress),
    "wide": lambda progress: eigenpca.fit(X.T, 3, progress=progress),
    "svd": lambda progress: eigenpca.fit(X, solver="svd", progress=progress),
    "sparse": lambda progress: eigenpca.fit(scipy.sparse.csr_array(X), 3, progress=progress),
    "iterator": lambda progress: eigenpca.fit(iter(np.split(X, 3)), progress=progress),
    "sliced": lambda progress: eigenpca.fit(zarr.array(X), progress=progress),
    "accumulator": lambda progress: eigenpca.Accumulator().update(X).fit(progress=progress),
    "project": lambda progress: eigenpca.fit(X).project(X, progress=progress),
    "project a row": lambda progress: eigenpca.fit(X).project(X[0], progress=progress),
    "project slices": lambda progress: eigenpca.fit(X).project(zarr.array(X), progress=progress),
    "recover": lambda progress: eigenpca.fit(X).recover(X, progress=progress),
}


class Enough(Exception):
    pass


@pytest.mark.parametrize("route", ROUTES)
def test_a_callback_gets_rising_counts_that_reach_the_total(route):
    calls = []
    ROUTES[route](lambda done, total: calls.append((done, total)))
    counts = [done for done, _ in calls]
    assert counts == sorted(counts)
    if route == "iterator":
        assert calls == [(1000, None), (2000, None), (3000, None)]
    else:
        assert all(0 <= done <= total for done, total in calls)
        assert calls[-1][0] == calls[-1][1] > 0


@pytest.mark.parametrize("route", ROUTES)
def test_an_exception_from_the_callback_comes_through(route):
    def stop(done, total):
        raise Enough

    with pytest.raises(Enough):
        ROUTES[route](stop)


@pytest.mark.parametrize("threads", [1, 3])
def test_the_callback_runs_during_a_pass_on_the_callers_thread(threads):
    calls = []

    def watch(done, total):
        calls.append((done, total, threading.get_ident()))
        if len({done for done, _, _ in calls}) == 3:
            raise Enough

    with pytest.raises(Enough):
        eigenpca.fit(ENDLESS, threads=threads, progress=watch)
    assert {call[1:] for call in calls} == {(len(ENDLESS), threading.get_ident())}
    assert 0 < calls[-1][0] < len(ENDLESS)


def test_a_callback_may_fit_too():
    inner = []
    outer = eigenpca.fit(X, progress=lambda *_: inner.append(eigenpca.fit(X)))
    assert outer.components.tobytes() == inner[0].components.tobytes()


@pytest.mark.parametrize("route", ["dense", "iterator", "sliced", "project"])
def test_true_shows_a_bar_and_false_nothing(route, capsys):
    ROUTES[route](False)
    assert tuple(capsys.readouterr()) == ("", "")
    ROUTES[route](True)
    printed, bar = capsys.readouterr()
    assert not printed
    assert ("3.00k rows" if route == "iterator" else "100%") in bar


def test_a_notebooks_bar_fills_as_the_work_goes_on(monkeypatch):
    from tqdm import auto, notebook

    bars = []

    def in_a_notebook(**options):
        bars.append(notebook.tqdm(**options, mininterval=0, miniters=1, display=False))
        return bars[-1]

    monkeypatch.setattr(auto, "tqdm", in_a_notebook)
    with eigenpca._progress.reporting(True) as report:
        for done, total in [(10, 100), (100, 100), (100, 200), (150, 200)]:
            report(done, total)
            (widget,) = (bar.container.children[1] for bar in bars)
            assert (widget.value, widget.max) == (done, total)


def test_a_bar_without_tqdm_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "tqdm.auto", None)
    with pytest.raises(ModuleNotFoundError, match=r"\.\[progress\]"):
        eigenpca.fit(X, progress=True)


def test_numpy_booleans_count_and_other_things_do_not(capsys):
    eigenpca.fit(X, progress=np.True_)
    assert "100%" in capsys.readouterr().err
    with pytest.raises(TypeError, match="progress must be"):
        eigenpca.fit(X, progress="yes")


# Each would take far longer than the test waits. The timer counts processor time, so it fires
# inside the work however busy the machine is.
INTERRUPTED = """
    import itertools, os, signal, sys, threading, time
    import eigenpca, numpy as np, scipy.sparse
    X = np.random.default_rng(0).standard_normal((2000, 64))
    tall = np.broadcast_to(X[0], (10**12, 64))
    wide = np.broadcast_to(X[:64, :1], (64, 10**6))
    clustered = scipy.sparse.diags(2 - np.linspace(0, 1, 100_000) ** 4, format="csr")
    model = eigenpca.fit(X, 1)
    work = {
        "one thread": lambda: eigenpca.fit(tall, threads=1),
        "three threads": lambda: eigenpca.fit(tall, threads=3),
        "svd": lambda: eigenpca.fit(tall, solver="svd"),
        "weights": lambda: eigenpca.fit(tall, weights=np.broadcast_to(1.0, len(tall))),
        "bytes": lambda: eigenpca.fit(np.broadcast_to(np.uint8(3), tall.shape)),
        "covariance": lambda: eigenpca.covariance(tall),
        "krylov": lambda: eigenpca.fit(clustered, 5),
        "iterator": lambda: eigenpca.fit(itertools.repeat(X[:10])),
        "update": lambda: eigenpca.Accumulator().update(tall),
        "update of no weight": lambda: eigenpca.Accumulator().update(
            np.broadcast_to(1.0, (10**6, 10**5)), np.zeros(10**6)
        ),
        "project": lambda: eigenpca.fit(wide[:2], 1).project(np.broadcast_to(1.0, (10**6, 10**6))),
        "q_residual": lambda: eigenpca.fit(wide[:2, :10**5], 1).q_residual(
            np.broadcast_to(1.0, (10**7, 10**5))
        ),
        "error_ratio": lambda: model.error_ratio(tall),
    }
    def press_ctrl_c(start):
        while time.process_time() < start + 0.2:
            time.sleep(0.01)
        pressed.append(time.monotonic())
        signal.raise_signal(signal.SIGINT)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for name in sys.argv[1:] or work:
        print(name, end=": ")
        pressed = []
        threading.Thread(target=press_ctrl_c, args=[time.process_time()], daemon=True).start()
        try:
            work[name]()
            sys.exit("it ran to its end")
        except KeyboardInterrupt:
            print(f"cut short after {time.monotonic() - pressed[0]:.3f} s")
        assert eigenpca.fit(X, 1).components.tobytes() == model.components.tobytes()
"""


def test_ctrl_c_cuts_work_short_and_leaves_the_library_usable():
    lines = child.run(INTERRUPTED).splitlines()
    assert lines
    assert all("cut short" in line for line in lines)
