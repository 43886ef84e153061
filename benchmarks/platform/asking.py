"""Requests at a steady rate, from a process of their own, where the topics' traffic cannot delay them."""

import asyncio
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from urllib.parse import urlsplit

import numpy as np

CONNECTIONS = 32

_SPAWN = multiprocessing.get_context("spawn")


@contextmanager
def asking(url, questions, rate):
    """Post `rate` (path, body) pairs a second. Yields a list that gets (seconds, status) rows at the end."""
    answers = []
    with _SPAWN.Manager() as manager, ProcessPoolExecutor(1, _SPAWN) as process:
        started, stop = manager.Event(), manager.Event()
        asked = process.submit(_run, url, questions, rate, started, stop)
        started.wait()
        try:
            yield answers
        finally:
            stop.set()
        answers += asked.result()


def milliseconds(answers, percentile):
    return 1000 * float(np.percentile([seconds for seconds, _ in answers], percentile))


def _run(*arguments):
    return asyncio.run(_ask(*arguments))


async def _ask(url, questions, rate, started, stop):
    """Requests start on time whatever the earlier ones do, so a stall counts against all that meet it."""
    address, idle, tasks = urlsplit(url), asyncio.LifoQueue(), []
    for _ in range(CONNECTIONS):
        idle.put_nowait(await asyncio.open_connection(address.hostname, address.port))

    async def post(path, body):
        began = time.perf_counter()
        reader, writer = await idle.get()
        head = f"POST {path} HTTP/1.1\r\nHost: {address.netloc}\r\nContent-Length: {len(body)}\r\n\r\n"
        writer.write(head.encode() + body)
        lines = (await reader.readuntil(b"\r\n\r\n")).lower()
        await reader.readexactly(int(lines.partition(b"content-length:")[2].split()[0]))
        idle.put_nowait((reader, writer))
        return time.perf_counter() - began, int(lines.split()[1])

    started.set()
    stopped, began = asyncio.ensure_future(asyncio.to_thread(stop.wait)), time.perf_counter()
    while not stopped.done():
        tasks.append(asyncio.create_task(post(*questions[len(tasks) % len(questions)])))
        await asyncio.sleep(began + len(tasks) / rate - time.perf_counter())
    return await asyncio.gather(*tasks)
