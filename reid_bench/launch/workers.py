"""Several runs at once on one machine, each in a process with its own device."""

import _thread
import multiprocessing
import signal
import threading
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess

import torch

from reid_bench.contracts import UserError
from reid_bench.engine.devices import choose_device, usable_gpus
from reid_bench.engine.interrupts import interrupt, on_stop_signal
from reid_bench.launch.locked_run import DeviceLost, record_lost_run
from reid_bench.launch.task import Task
from reid_bench.progress import log_to_stderr, progress


def worker_devices(device: str, jobs: int) -> list[str]:
    """Returns a device for each job, taking the GPUs in turn. `device` may list them: `cuda:0,cuda:2`."""
    names = [name.strip() for name in device.split(",")]
    if device in ("auto", "cuda"):
        names = usable_gpus(device) or [str(choose_device(device))]
    return [names[job % len(names)] for job in range(jobs)]


def run_in_workers(tasks: list[Task], devices: list[str]) -> None:
    """Runs the tasks in one worker process per device. A worker that dies is replaced."""
    queue = [(task, False) for task in tasks]  # each task, and whether to wait for its lock
    # Not by the tasks that are left: on a CPU, a run resumed with other threads would round differently.
    threads = max(1, torch.get_num_threads() // len(devices))
    context = multiprocessing.get_context("spawn")
    workers: dict[Connection, tuple[BaseProcess, str]] = {}
    busy: dict[Connection, Task] = {}
    stop_pipes: list[Connection] = []  # closing one tells its worker to save and stop

    def start(device: str) -> Connection:
        parent_end, child_end = context.Pipe()
        watched, stop_pipe = context.Pipe(duplex=False)
        stop_pipes.append(stop_pipe)
        process = context.Process(target=_worker_loop, args=(child_end, watched, device, threads))
        process.start()
        child_end.close()
        watched.close()
        workers[parent_end] = (process, device)
        return parent_end

    def give_work(pipe: Connection) -> None:
        pipe.send(queue[0])
        busy[pipe] = queue.pop(0)[0]

    try:
        for device in devices[: len(tasks)]:
            give_work(start(device))
        with progress("runs", len(tasks)) as advance:
            while busy:
                ready = wait(list(busy))
                for pipe in [pipe for pipe in busy if pipe in ready]:
                    task, (process, device) = busy.pop(pipe), workers[pipe]
                    ended, alive = _receive_result(pipe, process, task)
                    if ended:
                        advance(1)
                    else:  # another process has its lock: come back to it last
                        queue.append((task, True))
                    if queue:
                        give_work(pipe if alive else start(device))
                    else:
                        pipe.close()
    finally:
        with on_stop_signal(lambda number: None):
            for connection in (*stop_pipes, *workers):
                connection.close()
            for process, _ in workers.values():
                process.join()


def _receive_result(pipe: Connection, process: BaseProcess, task: Task) -> tuple[bool, bool]:
    """Reads a worker's reply. Returns whether the run has ended, and whether the worker is alive."""
    try:
        answer = pipe.recv()
    except EOFError, ConnectionError:
        process.join()
        code = process.exitcode or 0
        how = f"was killed by {signal.Signals(-code).name}" if code < 0 else f"ended with status {code}"
        cause = f"its process {how}"
        if code == -9:  # SIGKILL, which Windows lacks
            cause += ", perhaps for lack of memory"
        elif code == 1:
            cause += '. In a script, put the call under `if __name__ == "__main__":`'
        record_lost_run(task.run, task.out / task.run.id, cause)
        return True, False
    if isinstance(answer, str):
        raise UserError(answer)
    return answer, True


def _stop_when_closed(stop_pipe: Connection) -> None:
    """Simulates SIGTERM when the pipe closes. On Windows, `terminate()` would kill without warning."""
    with suppress(EOFError, OSError):
        stop_pipe.recv_bytes()
    _thread.interrupt_main(signal.SIGTERM)


def _worker_loop(pipe: Connection, stop_pipe: Connection, device: str, threads: int) -> None:
    log_to_stderr(bars=False)
    torch.set_num_threads(threads)
    try:
        with on_stop_signal(interrupt):
            threading.Thread(target=_stop_when_closed, args=(stop_pipe,), daemon=True).start()
            while True:
                task, may_wait = pipe.recv()
                try:
                    pipe.send(task(device, may_wait))
                except DeviceLost:
                    return
                except UserError as mistake:
                    pipe.send(str(mistake))
    except EOFError, ConnectionError, KeyboardInterrupt:  # no more work, or the parent has gone
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
