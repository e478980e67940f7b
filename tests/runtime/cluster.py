"""A real Dask scheduler and its workers, each a process, on loopback."""

import os
import subprocess
import sys
import tempfile

from tests.journal.server import eventually, free_port

# Not `dask scheduler` and `dask worker`: these import less, and so start sooner.
_PROGRAM = """
import asyncio, sys
from distributed import Scheduler, Worker

async def main(role, port, threads):
    local = dict(host="127.0.0.1", dashboard_address="127.0.0.1:0", dashboard=False)
    if role == "scheduler":
        node = Scheduler(port=int(port), **local)
    else:
        node = Worker(f"tcp://127.0.0.1:{port}", nthreads=int(threads), memory_limit=0, **local)
    async with node:
        print(flush=True)
        await node.finished()

asyncio.run(main(*sys.argv[1:]))
"""


class Cluster:
    """Its processes run in a folder of their own, where no team's file can be imported."""

    def __init__(self, workers, threads=1):
        self._size, self._threads = workers, threads
        self._port = free_port()
        self.url = f"dask://127.0.0.1:{self._port}"
        self.address = f"tcp://127.0.0.1:{self._port}"
        self.workers = []
        self._processes = []

    def __enter__(self):
        self._folder = tempfile.TemporaryDirectory(prefix="hivespace-dask-")
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception):
        self.kill()
        self._folder.cleanup()

    def start(self):
        scheduler = self._spawn("scheduler")
        self.add_workers(self._size)
        self._await(scheduler)

    def add_workers(self, count):
        added = [self._spawn("worker") for _ in range(count)]
        self.workers += added
        for worker in added:
            self._await(worker)

    def kill(self):
        for process in self._processes:
            process.kill()
            process.wait()
            process.stdout.close()
        self.workers, self._processes = [], []

    def _spawn(self, role):
        settings = {
            "DASK_TEMPORARY_DIRECTORY": self._folder.name,
            "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False",
            "DASK_LOGGING__DISTRIBUTED": "error",
        }
        command = [sys.executable, "-c", _PROGRAM, role, str(self._port), str(self._threads)]
        process = subprocess.Popen(
            command, cwd=self._folder.name, env=os.environ | settings, stdout=subprocess.PIPE
        )
        os.set_blocking(process.stdout.fileno(), False)
        self._processes.append(process)
        return process

    def _await(self, process):
        eventually(lambda: process.stdout.readline() or process.poll() is not None, "Dask to start")
        assert process.poll() is None
