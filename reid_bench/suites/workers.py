"""Several runs at once on one machine, each in a process with its own device."""

import multiprocessing
import signal
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess

import torch

from reid_bench.contracts import UserError
from reid_bench.engine.interrupts import interrupt, on_stop_signal
from reid_bench.suites.attempt import record_failure
from reid_bench.suites.preflight import is_done
from reid_bench.suites.task import Task, start_worker


def worker_devices(device: str, jobs: int) -> list[str]:
    """GPUs are dealt out in turn. `device` may list the ones to use: `cuda:0,cuda:2`."""
    names = [name.strip() for name in device.split(",")]
    if device in ("auto", "cuda") and torch.cuda.is_available():
        names = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    return [names[job % len(names)] for job in range(jobs)]


def run_in_workers(tasks: list[Task], devices: list[str]) -> None:
    queue, devices = list(tasks), devices[: len(tasks)]
    threads = max(1, torch.get_num_threads() // max(1, len(devices)))
    context = multiprocessing.get_context("spawn")
    processes: list[BaseProcess] = []
    busy: dict[Connection, tuple[BaseProcess, str, Task]] = {}

    def start(device: str) -> None:
        ours, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(theirs, device, threads))
        process.start()
        theirs.close()
        processes.append(process)
        busy[ours] = (process, device, queue.pop(0))
        ours.send(busy[ours][2])

    try:
        for device in devices:
            start(device)
        while busy:
            ready = wait(list(busy))
            for pipe in [pipe for pipe in busy if pipe in ready]:
                process, device, task = busy.pop(pipe)
                try:
                    mistake = pipe.recv()
                except (EOFError, ConnectionError):
                    _record_death(process, task)
                    if queue:
                        start(device)
                    continue
                if mistake:
                    raise UserError(mistake)
                if queue:
                    busy[pipe] = (process, device, queue.pop(0))
                    pipe.send(busy[pipe][2])
                else:
                    pipe.close()
    finally:
        with on_stop_signal(lambda number: None):
            for process in processes:
                process.terminate()  # a training saves and stops
            for process in processes:
                process.join()


def _record_death(process: BaseProcess, task: Task) -> None:
    process.join()
    folder, code = task.out / task.run.id, process.exitcode or 0
    if not is_done(folder):
        how = f"was killed by {signal.Signals(-code).name}" if code < 0 else f"ended with status {code}"
        folder.mkdir(exist_ok=True)
        record_failure(task.run, folder, f"its process {how}" + ", perhaps for lack of memory" * (code == -9))


def _serve(pipe: Connection, device: str, threads: int) -> None:
    start_worker()
    torch.set_num_threads(threads)
    try:
        with on_stop_signal(interrupt):
            while True:
                task = pipe.recv()
                try:
                    task(device)
                except UserError as mistake:
                    pipe.send(str(mistake))
                else:
                    pipe.send(None)
    except (EOFError, ConnectionError, KeyboardInterrupt):  # no more work, or the parent has gone
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
