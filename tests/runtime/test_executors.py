"""`turn.work` away from the hive's own threads: on processes, borrowed pools and Dask."""

import functools
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import anyio
import pytest

from hivespace import BadInput, Team, WorkFailed, open_hive, replay
from hivespace.cli import load_team
from tests.journal.server import eventually, free_port
from tests.runtime.cluster import Cluster

# Work has to come from a loose file, as a user's does: no worker can import this one.
JOBS = '''
import asyncio, dataclasses, enum, functools, os, pathlib, subprocess, threading, time
import attrs, pydantic
import hive_sums
from hivespace import Team

class Size(enum.Enum):
    SMALL = 1
    LARGE = 2

@attrs.frozen
class Task:
    number: int

@dataclasses.dataclass
class Sum:
    total: int
    size: Size
    pid: int

class Note(pydantic.BaseModel):
    text: str

class Odd(Exception):
    def __init__(self, first, second):
        super().__init__(f"{first} and {second}")

@functools.cache
def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

def add_up(task):
    return Sum(hive_sums.double(fibonacci(task.number)), Size.LARGE, os.getpid())

def shout(note):
    return Note(text=note.text.upper())

def odd():
    raise Odd("this", "that")

def cancelled():
    raise asyncio.CancelledError("its own task")

def die():
    os._exit(3)

def hold(folder, name):
    """Say that it has begun, and where, and then wait to be let go."""
    (folder / f"{name}.{os.getpid()}").touch()
    while not (folder / "go").exists():
        time.sleep(0.01)
    return os.getpid()

def delegate(folder):
    subprocess.run(["sh", "-c", "touch child.$$; until [ -e go ]; do sleep 0.1; done"], cwd=folder)

LOCK = threading.Lock()

def guarded():
    return LOCK.locked()

team = Team(types=[Sum])

@team.actor(start=True)
async def adder(turn):
    result = await turn.work(add_up, Task(10))
    assert type(result) is Sum and result.size is Size.LARGE
    turn.post(result)
'''


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("team")
    (folder / "hive_sums.py").write_text("def double(n): return 2 * n")
    (folder / "hive_jobs.py").write_text(JOBS)
    load_team(str(folder / "hive_jobs.py"))
    yield sys.modules["hive_jobs"]
    sys.path.remove(str(folder))
    del sys.modules["hive_jobs"], sys.modules["hive_sums"]


@pytest.fixture(scope="module")
def cluster():
    pytest.importorskip("distributed")
    with Cluster(workers=1) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def spawned(jobs):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        yield pool


@pytest.fixture(params=["processes", "standard pool", "dask", "dask client"])
def executor(request):
    """Each has room for one piece of work."""
    if request.param == "processes":
        yield "processes:1"
    elif request.param == "standard pool":
        yield request.getfixturevalue("spawned")
    elif request.param == "dask":
        yield request.getfixturevalue("cluster").url
    else:
        address = request.getfixturevalue("cluster").address
        from distributed import Client

        with Client(address, set_as_default=False) as client:
            yield client.get_executor()


@pytest.fixture
def folder(tmp_path):
    yield tmp_path
    (tmp_path / "go").touch()


def play(script, **options):
    """Run one handler, and let out what it raises."""
    team = Team()
    team.add(script, start=True)
    assert team.run(on_error="raise", **options).ok


def holder(folder, name):
    """The process in which `hold` has begun."""
    found = eventually(lambda: list(folder.glob(f"{name}.*")), f"{name} to begin")
    return int(found[0].suffix[1:])


def gone(pid):
    psutil = pytest.importorskip("psutil")  # it comes with Dask; a slim system has no `ps`
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def later(fn, *args):
    """As work, this stays in the hive's own process, whatever the executor."""

    async def call():
        return await anyio.to_thread.run_sync(fn, *args)

    return call


@pytest.mark.parametrize("backend", ["asyncio", "trio"])
def test_a_team_files_functions_and_classes_travel(jobs, executor, backend, tmp_path):
    journal = tmp_path / "run.db"
    outcome = jobs.team.run(executor=executor, backend=backend, journal=journal, on_error="raise")
    (entry,) = outcome.board.observe(jobs.Sum)
    assert entry.value.total == 110
    assert entry.value.pid != os.getpid()
    assert replay(jobs.team, journal) == outcome.digest


def test_results_and_failures_arrive_as_they_do_from_a_thread(jobs, executor):
    async def script(turn):
        factor = 3
        entry = turn.post(jobs.Task(4))
        assert await turn.work(lambda n: n * factor, 2) == 6
        assert await turn.work(lambda e: e.value.number, entry) == 4
        assert await turn.work(jobs.shout, jobs.Note(text="a")) == jobs.Note(text="A")
        assert await turn.work(print, "noise") is None
        assert len(await turn.work(str.upper, "x" * 2**21)) == 2**21
        assert await turn.work(os.urandom, 8) != await turn.work(os.urandom, 8)
        with pytest.raises(WorkFailed, match="Odd: this and that") as caught:
            await turn.work(jobs.odd)
        assert "hive_jobs.py" in caught.value.__notes__[0]
        with pytest.raises(WorkFailed, match="CancelledError: its own task"):
            await turn.work(jobs.cancelled)
        with pytest.raises(WorkFailed, match="SystemExit"):
            await turn.work(sys.exit, 1)
        with pytest.raises(WorkFailed, match="repr and its arguments cannot be sent"):
            await turn.work(repr, threading.Lock())
        with pytest.raises(WorkFailed, match="cannot pickle"):
            await turn.work(lambda: threading.Lock())
        with pytest.raises(WorkFailed, match="the async function or method itself"):
            await turn.work(lambda: anyio.sleep(0))

    play(script, executor=executor)


def test_a_global_that_cannot_travel_is_blamed_where_the_file_is_missing(jobs, cluster):
    async def script(turn):
        with pytest.raises(WorkFailed, match=r"'hive_jobs'; guarded .*a global .*_thread\.lock"):
            await turn.work(jobs.guarded)

    play(script, executor=cluster.url)


def test_queued_work_that_times_out_never_starts(jobs, executor, folder):
    team = Team()

    @team.actor(start=True)
    async def first(turn):
        await turn.work(jobs.hold, folder, "first")

    @team.actor(start=True)
    async def second(turn):
        await turn.work(later(holder, folder, "first"))
        with pytest.raises(TimeoutError):
            await turn.work(jobs.hold, folder, "second", timeout=0.2)
        await turn.work(later(called_off, executor))
        await turn.work(later((folder / "go").touch))
        await turn.work(jobs.hold, folder, "third")

    assert team.run(executor=executor, on_error="raise").ok
    assert sorted(path.stem for path in folder.glob("*.*")) == ["first", "third"]


def called_off(executor):
    """Dask calls work off by message, so wait until the worker has only the first."""
    if "dask" in str(executor) or "ClientExecutor" in str(executor):
        from distributed import Client

        address = executor.replace("dask", "tcp") if isinstance(executor, str) else None
        with Client(address or executor._client.scheduler.address, set_as_default=False) as client:
            held = functools.partial(client.run, lambda dask_worker: len(dask_worker.state.tasks))
            eventually(lambda: sum(held().values()) == 1, "the work to be called off")


def test_an_actors_executor_comes_before_the_hives_and_async_work_stays(jobs):
    async def here():
        return os.getpid()

    def thread_name():
        return threading.current_thread().name

    team = Team()

    @team.actor(start=True, executor="processes:1")
    async def away(turn):
        assert await turn.work(os.getpid) != os.getpid() == await turn.work(here)

    @team.actor(start=True)
    async def usual(turn):
        assert (await turn.work(thread_name)).startswith("borrowed")

    @team.actor(start=True, executor="threads")
    async def home(turn):
        assert not (await turn.work(thread_name)).startswith("borrowed")

    with ThreadPoolExecutor(1, "borrowed") as pool:
        assert team.run(executor=pool, on_error="raise").ok
        assert pool.submit(int).result() == 0  # it is still the caller's to shut down


def test_a_queue_at_one_executor_holds_up_no_other_work(folder, jobs):
    async def script(turn):
        held = [turn.work(jobs.hold, folder, number) for number in range(4)]
        await turn.gather(*held, turn.work(later((folder / "go").touch)))

    with ThreadPoolExecutor(1) as pool:
        play(script, executor=pool, max_work=2)


def test_a_simulation_does_its_work_in_place():
    async def script(turn):
        assert await turn.work(os.getpid) == os.getpid()

    play(script, executor="processes", simulate=True)


@pytest.mark.anyio
async def test_stopping_work_on_processes_kills_it_and_none_outlive_the_hive(jobs, folder):
    team = Team()

    @team.actor(start=True)
    async def stuck(turn):
        await turn.work(jobs.hold, folder, "stuck")

    @team.actor(start=True)
    async def quick(turn):
        await turn.work(later(holder, folder, "stuck"))
        turn.post(str(await turn.work(os.getpid)))

    async with open_hive(team, executor="processes:2") as hive:
        await hive.run(until=lambda view: view.count(str))
        pids = {holder(folder, "stuck"), int(hive.observe(str)[0].value)}
    assert len(pids) == 2
    assert all(map(gone, pids))


@pytest.mark.anyio
async def test_stopping_work_on_processes_kills_the_programs_that_it_started(jobs, folder):
    team = Team()

    @team.actor(start=True)
    async def stuck(turn):
        await turn.work(jobs.delegate, folder)

    @team.actor(start=True)
    async def watcher(turn):
        turn.post(str(await turn.work(later(holder, folder, "child"))))

    async with open_hive(team, executor="processes:1") as hive:
        await hive.run(until=lambda view: view.count(str))
    eventually(lambda: gone(holder(folder, "child")), "the program to end")


def test_a_timeout_frees_the_process_for_the_next_work(jobs, folder):
    async def script(turn):
        pid = await turn.work(os.getpid)
        with pytest.raises(TimeoutError):
            await turn.work(jobs.hold, folder, "stuck", timeout=0.2)
        assert await turn.work(os.getpid)
        assert gone(pid) or not list(folder.glob("stuck.*"))

    play(script, executor="processes:1")


@pytest.mark.parametrize("kind", ["processes", "standard pool"])
def test_a_lost_worker_fails_only_its_own_work(jobs, folder, kind):
    team = Team()

    @team.actor(start=True)
    async def bystander(turn):
        await turn.work(jobs.hold, folder, "bystander")

    @team.actor(start=True)
    async def culprit(turn):
        await turn.work(later(holder, folder, "bystander"))
        with pytest.raises(WorkFailed, match="WorkerLost: the process that ran die"):
            await turn.work(jobs.die)
        await turn.work(later((folder / "go").touch))
        assert await turn.gather(*(turn.work(abs, -n) for n in range(4))) == [0, 1, 2, 3]

    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        executor = "processes:2" if kind == "processes" else pool
        assert team.run(executor=executor, on_error="raise").ok


def test_a_pools_initializer_holds_for_work_from_a_team_file(tmp_path):
    (tmp_path / "primed.py").write_text(
        "import concurrent.futures, multiprocessing, os\n"
        "from hivespace import Team, WorkFailed\n"
        "model = None\n"
        "def load(): globals()['model'] = 'loaded'\n"
        "def use(): return model\n"
        "spawn = multiprocessing.get_context('spawn')\n"
        "pool = concurrent.futures.ProcessPoolExecutor(1, spawn, load)\n"
        "team = Team()\n"
        "@team.actor(start=True, executor=pool, max_attempts=1)\n"
        "async def user(turn):\n"
        "    assert await turn.work(use) == 'loaded'\n"
        "    await turn.gather(turn.work(os._exit, 1), return_exceptions=True)\n"
        "    turn.post('still ' + await turn.work(use))\n"
    )
    command = [sys.executable, "-m", "hivespace", "run", str(tmp_path / "primed.py")]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0 and "still loaded" in result.stdout, result


def test_an_unguarded_script_runs_once_and_its_workers_die_with_it(tmp_path, folder):
    (tmp_path / "script.py").write_text(
        "import os\n"
        "from hivespace import Team\n"
        "print('script ran', flush=True)\n"
        "def forever():\n"
        "    open(f'forever.{os.getpid()}', 'w').close()\n"
        "    os.system('touch child.$$; until [ -e go ]; do sleep 0.1; done')\n"
        "team = Team()\n"
        "@team.actor(start=True)\n"
        "async def user(turn): await turn.work(forever)\n"
        "team.run(executor='processes')\n"
    )
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([sys.executable, "script.py"], cwd=tmp_path, **streams) as script:
        try:
            pids = holder(folder, "forever"), holder(folder, "child")
        finally:
            script.kill()
        eventually(lambda: all(map(gone, pids)), "the orphans to end")
        assert script.stdout.read() == b"script ran\n"


@pytest.mark.parametrize("lost", ["worker", "scheduler"])
def test_work_on_dask_outlives_its_worker_and_its_scheduler(jobs, cluster, folder, lost):
    def strike():
        pid = holder(folder, "job")
        if lost == "worker":
            os.kill(pid, signal.SIGKILL)
            cluster.add_workers(1)
        else:
            cluster.kill()
            cluster.start()
        (folder / "go").touch()
        return pid

    async def script(turn):
        last, first = await turn.gather(
            turn.work(jobs.hold, folder, "job"), turn.work(later(strike))
        )
        assert first != last == cluster.workers[-1].pid

    play(script, executor=cluster.url)


@pytest.mark.parametrize(
    "executor", ["", "process", "processes:0", "dask://host", "dask://127.0.0.1:99999", 4, print]
)
def test_a_bad_executor_is_refused_before_the_journal_is_made(executor, tmp_path):
    async def actor(turn):
        pass

    own = Team()
    own.add(actor, start=True, executor=executor)
    for team, options in ((Team(), {"executor": executor}), (own, {})):
        with pytest.raises(BadInput, match="executor"):
            team.run(journal=tmp_path / "run.db", **options)
    assert not list(tmp_path.iterdir())


def test_a_scheduler_that_is_not_there_is_bad_input(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("hivespace.work.dask._CONNECT_SECONDS", 0.2)
    with pytest.raises(BadInput, match=r"no Dask scheduler answers at 127\.0\.0\.1"):
        Team().run(executor=f"dask://127.0.0.1:{free_port()}")
