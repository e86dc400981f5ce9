"""Living in someone's process: forks, threads, limits on threads and memory, and `out=`."""

import os

import child
import eigenpca
import numpy as np
import pytest
import scipy.sparse
from child import linux_only, needs_fork

several_cores = pytest.mark.skipif(
    not hasattr(os, "sched_getaffinity") or len(os.sched_getaffinity(0)) < 2,
    reason="needs two cores",
)

# X is large enough for a fit to start its own threads and to use OpenBLAS's.
PRELUDE = """
    import os, sys, threading
    import eigenpca, numpy as np
    X = np.random.default_rng(0).standard_normal((1500, 640))

    def check(model):
        np.testing.assert_allclose(model.singular_values, expected, 2e-9)

    def extra_threads(work):
        '''The most threads beyond those at the start, as seen by a thread that is not counted.'''
        seen, done = [], threading.Event()
        def watch():
            while not done.wait(0.0005):
                seen.append(set(os.listdir("/proc/self/task")))
        watcher = threading.Thread(target=watch)
        watcher.start()
        before = set(os.listdir("/proc/self/task"))
        work()
        done.set()
        watcher.join()
        return max(len(threads - before) for threads in seen)

    def long_fit(**options):
        eigenpca.fit(np.broadcast_to(X[0, :64], (2_000_000, 64)), **options)
"""


def run(code, *arguments, **environment):
    return child.run(PRELUDE + code, *arguments, **environment)


@needs_fork
def test_a_forked_child_fits_after_its_parent():
    run("""
    expected = eigenpca.fit(X, threads=2).singular_values
    for generation in range(2):
        if pid := os.fork():
            check(eigenpca.fit(X, threads=2))
            sys.exit(os.waitpid(pid, 0)[1] != 0)
    check(eigenpca.fit(X, threads=2))
    """)


@several_cores
@linux_only
def test_the_workers_of_short_projections_end_on_their_own_and_at_a_fork():
    run("""
    import time
    model = eigenpca.fit(X, 100, threads=1)
    expected, before = model.project(X[:16], threads=1), status("Threads")
    def project_often():
        assert all((model.project(X[:16], threads=2) == expected).all() for _ in range(300))
    project_often()
    while status("Threads") > before:
        time.sleep(0.01)
    for _ in range(10):
        project_often()
        if (pid := os.fork()) == 0:
            project_often()
            sys.exit()
        assert os.waitpid(pid, 0)[1] == 0
    project_often()
    """)


def test_the_process_ends_cleanly_after_an_interrupted_projection():
    run("""
    def interrupt(done, total):
        raise KeyboardInterrupt
    try:
        rows = np.broadcast_to(X[0], (10**6, 640))
        eigenpca.fit(X, 8).project(rows, threads=2, progress=interrupt)
    except KeyboardInterrupt:
        sys.exit()
    sys.exit("it was not interrupted")
    """)


@needs_fork
def test_forking_while_other_threads_fit():
    run("""
    expected = eigenpca.fit(X).singular_values
    done = threading.Event()
    def keep_fitting(threads):
        while not done.is_set():
            eigenpca.fit(X, threads=threads)
    others = [threading.Thread(target=keep_fitting, args=[n], daemon=True) for n in (1, 2)]
    for thread in others:
        thread.start()
    for _ in range(3):
        done.wait(0.05)
        if not (pid := os.fork()):
            check(eigenpca.fit(X, threads=2))
            os._exit(0)
        assert os.waitpid(pid, 0)[1] == 0
    done.set()
    """)


@pytest.mark.parametrize("method", [pytest.param("fork", marks=needs_fork), "spawn"])
def test_pool_workers_return_models_and_accumulators(method):
    run(
        """
    import multiprocessing
    X = X[:, :100]
    expected = eigenpca.fit(X).singular_values
    with multiprocessing.get_context(sys.argv[1]).Pool(2) as pool:
        for model in pool.map(eigenpca.fit, [X, X[::-1]]):
            check(model)
        one, other = pool.map(eigenpca.Accumulator().update, np.split(X, 2), chunksize=1)
    check(one.merge(other).fit())
    """,
        method,
    )


@linux_only
@several_cores
def test_joblib_workers_fit_within_their_share_of_the_cores():
    run("""
    import joblib
    expected = eigenpca.fit(X).singular_values
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        tasks = [joblib.delayed(eigenpca.fit)(X), joblib.delayed(extra_threads)(long_fit)]
        model, started = joblib.Parallel(2)(tasks)
    check(model)
    assert started == 0, started
    """)


def test_eight_threads_fit_and_project_at_once():
    run("""
    from concurrent.futures import ThreadPoolExecutor
    shared = eigenpca.fit(X, 20)
    def work(turn):
        threads, k = 1 + turn % 2, [None, 5][turn // 2 % 2]
        model = eigenpca.fit(X, k, threads=threads)
        scores = shared.project(np.float32(X), threads=threads)
        results = model.components, scores, shared.recover(scores), shared.project(X[0])
        return [result.tobytes() for result in results]
    alone = [work(turn) for turn in range(4)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(12))) == 3 * alone
    """)


def test_exit_while_daemon_threads_fit():
    run("""
    begun = threading.Barrier(3)
    def keep_fitting(rows):
        eigenpca.fit(rows)
        begun.wait()
        while True:
            eigenpca.fit(rows, threads=2)
    for rows in (X, X[:200, :60]):
        threading.Thread(target=keep_fitting, args=[rows], daemon=True).start()
    begun.wait()
    threading.Event().wait(0.05)
    """)


@linux_only
@several_cores
def test_threadpoolctl_limits_are_honoured_and_threads_overrides_them():
    run("""
    from threadpoolctl import threadpool_limits
    with threadpool_limits(1):
        assert extra_threads(long_fit) == 0
        assert extra_threads(lambda: long_fit(threads=3)) == 2
    with threadpool_limits(2):
        assert extra_threads(long_fit) == 1
        assert extra_threads(lambda: long_fit(threads=1)) == 0
    """)


@linux_only
@several_cores
def test_a_limit_entered_during_another_threads_lapack_call_holds_and_then_ends():
    run("""
    from threadpoolctl import ThreadpoolController
    pools = ThreadpoolController()
    def counts():
        return {pool["num_threads"] for pool in pools.info()}
    before = counts()
    square = np.random.default_rng(0).standard_normal((900, 900))
    for delay in (0.05, 0.1, 0.2):
        fitter = threading.Thread(target=lambda: eigenpca.fit(square, solver="svd", threads=1))
        fitter.start()
        fitter.join(delay)
        with pools.limit(limits=1):
            fitter.join()
            assert counts() == {1}
            assert extra_threads(long_fit) == 0
        assert counts() == before
        assert extra_threads(long_fit) > 0
    """)


@linux_only
def test_diagnostics_of_very_long_rows_take_little_memory_on_many_threads():
    run("""
    X = np.random.default_rng(0).random((20, 500_000), np.float32)
    model = eigenpca.fit(X, 2)
    with open("/proc/self/clear_refs", "w") as peak:
        peak.write("5")
    before = status("VmRSS")
    Q = model.q_residual(X, threads=16)
    model.hotelling_t2(X, threads=16), model.project(X, threads=16)
    assert status("VmHWM") - before < 3 * X.nbytes, status("VmHWM") - before
    left_out = model.total_variance - model.explained_variance.sum()
    np.testing.assert_allclose(Q.sum() / 19, left_out, 1e-5)
    """)


@linux_only
@several_cores
@pytest.mark.parametrize("count", [1, 2])
def test_omp_num_threads_is_honoured(count):
    assert int(run("    print(extra_threads(long_fit))", OMP_NUM_THREADS=str(count))) == count - 1


@linux_only
@several_cores
def test_affinity_is_honoured_when_set_after_import():
    run("""
    assert extra_threads(long_fit) > 0
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    assert extra_threads(long_fit) == 0
    """)


def test_threads_changes_no_other_setting():
    run("""
    from threadpoolctl import threadpool_info, threadpool_limits
    def settings():
        return threadpool_info(), dict(os.environ)
    def stop(done, total):
        assert settings() == before
        raise StopIteration
    for limit, threads in [(1, 2), (2, 1), (2, 64)]:
        with threadpool_limits(limit):
            before = settings()
            eigenpca.fit(X, threads=threads).project(X, threads=threads)
            assert settings() == before
            try:
                eigenpca.fit(X, threads=threads, progress=stop)
            except StopIteration:
                pass
            assert settings() == before
    """)


@pytest.mark.parametrize(
    "order",
    [
        "eigenpca numpy scipy.linalg sklearn.decomposition",
        "sklearn.decomposition scipy.linalg numpy eigenpca",
    ],
    ids=["first", "last"],
)
def test_import_order(order):
    child.run(
        """
    import importlib, sys
    for name in sys.argv[1].split():
        importlib.import_module(name)
    import eigenpca, numpy as np, scipy.linalg, sklearn.decomposition
    X = np.random.default_rng(0).standard_normal((300, 100))
    found = eigenpca.fit(X).singular_values
    for svd in (np.linalg.svd, scipy.linalg.svd):
        np.testing.assert_allclose(found, svd(X - X.mean(axis=0), compute_uv=False), 1e-9)
    np.testing.assert_allclose(found, sklearn.decomposition.PCA().fit(X).singular_values_, 1e-9)
    assert np.float64(5e-324) * 2 > 0, "subnormal numbers are flushed to zero"
    """,
        order,
    )


# Each cap gets a forked child, so that what one attempt has mapped cannot help the next. Status
# 0 is the right answer and 10 is a MemoryError that names the bytes; the sweep stops at any other.
UNDER_CAPS = """
    import resource, signal
    from concurrent.futures import ThreadPoolExecutor
    where, threads = sys.argv[1], int(sys.argv[2])
    limit = {"VmSize": resource.RLIMIT_AS, "VmData": resource.RLIMIT_DATA}[sys.argv[3]]
    def attempt(room):
        resource.setrlimit(limit, (status(sys.argv[3]) + room * 2**20, resource.RLIM_INFINITY))
        try:
            model = eigenpca.fit(X, threads=threads)
            scores = model.project(X, threads=threads)
        except MemoryError as error:
            return 10 if "bytes" in str(error) or room < 1 else 11
        resource.setrlimit(limit, (resource.RLIM_INFINITY,) * 2)
        return int(not np.allclose(scores.var(axis=0, ddof=1), model.explained_variance, 2e-9, 0))
    for room in map(int, sys.argv[4:]):
        if not (pid := os.fork()):
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            signal.alarm(60)
            in_thread = lambda room: ThreadPoolExecutor(1).submit(attempt, room).result()
            os._exit((attempt if where == "main" else in_thread)(room))
        print(room, ending := os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
        if ending not in (0, 10):
            break
"""


@linux_only
@pytest.mark.parametrize(("where", "threads"), [("main", 1), ("main", 16), ("thread", 4)])
@pytest.mark.parametrize("capped", ["VmSize", "VmData"])
def test_a_cap_on_memory_gives_memoryerror_or_the_answer(capped, where, threads):
    """The room in MB rises past our buffers, our threads' stacks, and then OpenBLAS's buffers."""
    rooms = [0, 1, 2, 4, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 300, 600, 2000]
    lines = run(UNDER_CAPS, where, threads, capped, *rooms).splitlines()
    endings = dict(tuple(map(int, line.split())) for line in lines)
    assert {room: status for room, status in endings.items() if status not in (0, 10)} == {}
    assert endings[300] == endings[600] == endings[2000] == 0
    assert where == "thread" or endings[0] == 10


@linux_only
@pytest.mark.parametrize(("limit", "used"), [("RLIMIT_DATA", "VmData"), ("RLIMIT_AS", "VmSize")])
@pytest.mark.parametrize("megabytes", [120, 200, 450])
def test_many_threads_factor_rows_under_a_cap_where_one_does(limit, used, megabytes):
    run(
        """
    import resource
    X = np.tile(X[:, :40], (20, 2))
    cap = status(sys.argv[2]) + int(sys.argv[3]) * 2**20
    resource.setrlimit(getattr(resource, sys.argv[1]), (cap, resource.RLIM_INFINITY))
    assert eigenpca.fit(X, threads=16).null_components.sum() == 40
    """,
        limit,
        used,
        megabytes,
    )


@linux_only
def test_memory_is_flat_over_ten_thousand_fits():
    run("""
    import pickle
    small, bad = X[:30, :8].copy(), np.full((30, 8), np.nan)
    def work(turn):
        model = eigenpca.fit(small, 3, weights=np.ones(30), progress=lambda *_: None)
        model.recover(pickle.loads(pickle.dumps(model)).project(small)), model.components
        eigenpca.Accumulator().update(small).fit()
        try:
            eigenpca.fit(bad)
        except ValueError:
            pass
        if turn % 100 == 0:
            eigenpca.fit(X[:, :128], 3, threads=2)
    def usage():
        return status("VmRSS"), status("Threads"), len(os.listdir("/proc/self/fd"))
    for turn in range(1000):
        work(turn)
    before, references = usage(), sys.getrefcount(small)
    for turn in range(10_000):
        work(turn)
    assert usage()[0] - before[0] < 2**20, (before, usage())
    assert (usage()[1:], sys.getrefcount(small)) == (before[1:], references)
    """)


@pytest.mark.parametrize("direction", ["project", "recover"])
@pytest.mark.parametrize("n", [2, 300], ids=["row by row", "in blocks"])
class TestOut:
    @pytest.fixture
    def function(self, direction):
        return getattr(eigenpca.fit(np.random.default_rng(0).standard_normal((20, 4))), direction)

    def test_overlap_with_the_input_is_refused(self, function, n):
        memory = np.arange(8.0 * n).reshape(2 * n, 4)
        given, before = memory[:n], memory.copy()
        as_float32 = memory.view(np.float32)[:n, :4]
        for out in (given, given[::-1], memory[n - 1 : -1], memory[::2], as_float32):
            with pytest.raises(ValueError, match="overlaps the input"):
                function(given, out=out)
        np.testing.assert_array_equal(memory, before)

    def test_overlap_with_sparse_input_is_refused(self, function, n):
        given = scipy.sparse.csr_array(np.ones((n, 4)))
        with pytest.raises(ValueError, match="overlaps the input"):
            function(given, out=given.data.reshape(n, 4))

    def test_neighbouring_memory_is_allowed_and_left_alone(self, function, n):
        memory = np.arange(9.0 * n).reshape(n, 9)
        expected = np.hstack([memory[:, :5], function(memory[:, :4])])
        function(memory[:, :4], out=memory[:, 5:])
        np.testing.assert_array_equal(memory, expected)

    def test_the_wrong_shape_or_type_is_refused(self, function, n):
        given = np.ones((n, 4))
        wrong = [np.zeros(shape) for shape in [(n, 3), (n + 1, 4), 4 * n, (n, 4, 1), ()]]
        wrong += [np.zeros((n, 4), kind) for kind in ("i8", "f2", "c16", "O", ">f8", "U1")]
        wrong += [
            np.broadcast_to(np.zeros((n, 4)), (n, 4)),
            np.lib.stride_tricks.as_strided(np.zeros(4), (n, 4), (0, 8)),
            given.tolist(),
            scipy.sparse.csr_array((n, 4)),
        ]
        for out in wrong:
            with pytest.raises((ValueError, TypeError), match=r"\bout\b"):
                function(given, out=out)
