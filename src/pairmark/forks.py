"""Running plain Python on several CPUs, which threads cannot do. Only the command line uses it, and only on Linux."""

import multiprocessing
import signal
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection
from typing import Any


def map_in_forks[Item, Answer](task: Callable[[Item], Answer], items: Sequence[Item], processes: int) -> list[Answer]:
    """Every item's answer, in order. The task must have no other effect.

    A share that a fork cannot finish is done here, so that any error is raised as usual.
    """
    shares = [range(first, len(items), processes) for first in range(min(processes, len(items)))]

    def answers_of(share: range) -> dict[int, Answer]:
        return {place: task(items[place]) for place in share}

    with ExitStack() as stack:
        receivers = [_start(stack, answers_of, share) for share in shares[1:]]
        answers = answers_of(shares[0]) if shares else {}
        for receiver, share in zip(receivers, shares[1:]):
            try:
                answers |= receiver.recv()
            except EOFError, OSError:
                answers |= answers_of(share)
    return [answers[place] for place in range(len(items))]


def _start[Item](stack: ExitStack, task: Callable[[Item], object], item: Item) -> Connection[Any, Any]:
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def run() -> None:
        receiver.close()
        with suppress(Exception):
            sender.send(task(item))

    child = context.Process(target=run)
    # The fork keeps Ctrl-C blocked, so that only this process answers it.
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        with sender, suppress(OSError):
            child.start()
            stack.callback(child.join)
            stack.callback(child.kill)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
    return stack.enter_context(receiver)
