"""Where a batch's cases run."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from typing import Any

from tsshapeseg.errors import InputError


def usable_cores() -> int:
    """On a cluster, a job is given only some of the machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Workers(ThreadPoolExecutor):
    """A process behind each thread. Unlike in a `ProcessPoolExecutor`, one that dies fails only its own job."""

    def __init__(self, count: int) -> None:
        super().__init__(count)
        self._pools: dict[int, ProcessPoolExecutor] = {}

    def submit(self, job: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Future[Any]:
        def in_own_process() -> Any:
            if (thread := threading.get_ident()) not in self._pools:
                self._pools[thread] = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _follow_parent)
            try:
                return self._pools[thread].submit(job, *arguments, **keywords).result()
            except BrokenProcessPool:
                self._pools.pop(thread).shutdown()
                raise

        return super().submit(in_own_process)

    def __exit__(self, error_type: Any, *_: Any) -> None:
        self.shutdown(wait=False, cancel_futures=True)
        for process in multiprocessing.active_children() if error_type else ():
            process.terminate()
        self.shutdown()
        for pool in self._pools.values():
            pool.shutdown()


def _follow_parent() -> None:
    """Leaves Ctrl-C to the parent, and ends with it even if it is killed."""

    def wait_for_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait_for_parent, daemon=True).start()


@contextmanager
def dask_cluster(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client

        client = Client(address, timeout=10)
    except ImportError as error:
        raise InputError('--dask needs Dask: pip install "dask[distributed]"') from error
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from error
    with client:
        yield client.get_executor(pure=False)  # a case's result depends on its files, not only on its arguments
