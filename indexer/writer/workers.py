"""Executors for batch indexing: in-process, a process pool, or a Dask cluster."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

from mercury.errors import MercuryError
from mercury.indexer.format.analyzer import AnalyzerConfig
from mercury.indexer.format.documents import Document
from mercury.indexer.writer.invert import index_batch

WORKER_TIMEOUT_SECONDS = 10  # for the first worker of a Dask cluster to connect


@dataclass
class Workers:
    submit: Callable[[Sequence[Document]], Future[bytes]]
    in_flight: int  # batches to keep submitted, which bounds memory


@contextmanager
def start_workers(config: AnalyzerConfig, count: int, scheduler: str | None) -> Iterator[Workers]:
    if scheduler:
        with _connect_cluster(config, scheduler) as workers:
            yield workers
    elif count > 1:
        # Spawned, not forked: the caller may have threads, and Windows has no fork.
        context = multiprocessing.get_context("spawn")
        pool = ProcessPoolExecutor(count, context, _prepare_worker, (config,))
        try:
            yield Workers(lambda batch: pool.submit(_index_in_worker, batch), 2 * count)
        except BrokenProcessPool:
            raise MercuryError("a worker process died; run the job again, and it resumes") from None
        finally:
            pool.shutdown(cancel_futures=True)
    else:
        yield Workers(lambda batch: _make_completed_future(index_batch(config, batch)), 1)


def _make_completed_future(result: bytes) -> Future[bytes]:
    future: Future[bytes] = Future()
    future.set_result(result)
    return future


_worker_config: AnalyzerConfig


def _prepare_worker(config: AnalyzerConfig) -> None:
    global _worker_config
    _worker_config = config
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _index_in_worker(batch: Sequence[Document]) -> bytes:
    return index_batch(_worker_config, batch)


@dataclass(repr=False)
class _RedactedBatch:
    """Dask prints a failed task's arguments in its logs; this keeps report text out of them."""

    batch: Sequence[Document]


def _index_on_cluster(config: AnalyzerConfig, redacted: _RedactedBatch) -> bytes:
    return index_batch(config, redacted.batch)


@contextmanager
def _connect_cluster(config: AnalyzerConfig, address: str) -> Iterator[Workers]:
    import distributed

    try:
        client = distributed.Client(address, timeout=10, set_as_default=False)
    except OSError, ValueError:
        raise MercuryError(f"no Dask scheduler answers at {address}; check the address") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=WORKER_TIMEOUT_SECONDS)
        except TimeoutError:
            raise MercuryError(
                f"the Dask scheduler at {address} has no workers; start one with dask worker"
            ) from None
        # A task's result, unlike scattered data, is made again if its worker is lost.
        shared = client.submit(partial(replace, config))
        executor = client.get_executor(pure=False)
        yield Workers(
            lambda batch: executor.submit(_index_on_cluster, shared, _RedactedBatch(batch)),
            2 * max(sum(client.nthreads().values()), 2),
        )
