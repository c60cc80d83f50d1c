"""hangs.py CASE: gets stuck in that way, or with 'idle', waits in every way that is no hang."""
import concurrent.futures
import multiprocessing
import queue
import sys
import threading


def start(body, *arguments):
    threading.Thread(target=body, args=arguments).start()


def transfer(first, second, both_hold):
    with first:
        both_hold.wait()
        with second:
            pass


def cycle():
    a, b, both_hold = threading.Lock(), threading.Lock(), threading.Barrier(2)
    start(transfer, a, b, both_hold)
    start(transfer, b, a, both_hold)


def render(pool, all_began):
    all_began.wait()
    return pool.submit(int).result()


def pool():
    workers, all_began = concurrent.futures.ThreadPoolExecutor(2), threading.Barrier(2)
    concurrent.futures.wait([workers.submit(render, workers, all_began) for _ in range(2)])


def results():
    """A worker cannot exit until what it has put is read."""
    done = multiprocessing.get_context("fork").Queue()
    workers = [multiprocessing.get_context("fork").Process(target=done.put, args=[bytes(1 << 20)])
               for _ in range(3)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


def await_notice(condition):
    with condition:
        condition.wait()


def idle():
    workers = concurrent.futures.ThreadPoolExecutor(2)
    workers.submit(int).result()
    for _ in range(2):
        start(lambda: threading.Event().wait())
        start(lambda: queue.Queue().get())
        start(lambda: queue.SimpleQueue().get())
        start(lambda: threading.Semaphore(0).acquire())
        start(await_notice, threading.Condition())
    threading.Event().wait()


{"cycle": cycle, "pool": pool, "results": results, "idle": idle}[sys.argv[1]]()
