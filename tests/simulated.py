"""Programs for the simulator. A seed picks the sizes and times of each, which then stay steady."""
import random

from simulator import Machine, Semaphore


def duration(dice, least_us=150, most_us=2000):
    """Returns a function that gives times near one mean."""
    mean = least_us * (most_us / least_us) ** dice.random()
    return lambda: mean * dice.uniform(0.8, 1.2)


def work(machine, dice):
    """Returns a function that gives the actions of one job: it computes, and may sleep or write."""
    computing, waiting = duration(dice), duration(dice, 400, 3000)
    then = dice.choice(["nothing", "nothing", "sleep", "write"])

    def job():
        yield computing()
        if then == "sleep":
            yield machine.sleep_until(machine.now + waiting())
        elif then == "write":
            yield machine.write(waiting())
    return job


def repeat(machine, job, takes=(), gives=()):
    while True:
        yield from map(machine.take, takes)
        yield from job()
        yield from map(machine.give, gives)


def start_pool(machine, comm, size, body, beside=None):
    for _ in range(size):
        beside = machine.start(comm, body(), beside)
    return beside


def pipeline(machine, dice):
    """Stages of one or more threads, with bounded queues between them."""
    stages = ["reader", "parser", "packer", "writer"][:dice.randint(2, 4)]
    items = [Semaphore() for _ in stages[1:]]
    room = [Semaphore(dice.randint(1, 4)) for _ in stages[1:]]
    process = None
    for i, comm in enumerate(stages):
        job, before, after = work(machine, dice), slice(max(i - 1, 0), i), slice(i, i + 1)
        process = start_pool(machine, comm, dice.choice([1, 1, 2, 3]), lambda: repeat(
            machine, job, items[before] + room[after], room[before] + items[after]), process)


def lock(machine, dice):
    """Workers do part of each job under one lock."""
    mutex, inside, outside = Semaphore(1), work(machine, dice), work(machine, dice)

    def job():
        yield from outside()
        yield machine.take(mutex)
        yield from inside()
    start_pool(machine, "worker", dice.randint(2, 8), lambda: repeat(machine, job, gives=[mutex]))


def serve(machine, dice, pause):
    """A pool of servers, and clients that each wait for their answer and then call pause."""
    requests, answers, job = Semaphore(), [], work(machine, dice)

    def server():
        while True:
            yield machine.take(requests)
            answer = answers.pop(0)
            yield from job()
            yield machine.give(answer)

    def client():
        answer, began = Semaphore(), dice.uniform(0, 5000)
        while True:
            yield dice.uniform(20, 60)
            answers.append(answer)
            yield machine.give(requests)
            yield machine.take(answer)
            began = yield from pause(began)
    start_pool(machine, "server", dice.randint(1, 4), server)
    start_pool(machine, "client", dice.randint(1, 4), client)


def pool(machine, dice):
    thinking = duration(dice, 20, 500)

    def think(_):
        yield thinking()
    serve(machine, dice, think)


def paced(machine, dice):
    period_us = dice.uniform(4000, 10000)

    def keep_rate(began):
        yield machine.sleep_until(began + period_us)
        return began + period_us
    serve(machine, dice, keep_rate)


def jobs(machine, dice):
    """A parent keeps a few short-lived children going, as make does."""
    slots, job, preparing = Semaphore(dice.randint(1, 4)), work(machine, dice), duration(dice, 50)

    def child():
        yield from job()
        yield from job()
        yield machine.give(slots)

    def launch():
        yield preparing()
        yield machine.fork("builder", child())
    machine.start("builder", repeat(machine, launch, [slots]))


def housekeeping(machine):
    """A trace without a single wake-up would look like one in which they were not captured."""
    while True:
        yield machine.sleep_until(machine.now + 100_000)
        yield 20


PROGRAMS = pipeline, lock, pool, paced, jobs
NAMES = "reader", "parser", "packer", "writer", "worker", "server", "client", "builder"


def simulate(seed, ms, number=0):
    """Successive seeds go through the programs in turn."""
    dice = random.Random(seed)
    machine = Machine(dice.choice([1, 2, 2, 4, 8]), number)
    PROGRAMS[seed % len(PROGRAMS)](machine, dice)
    machine.start("cron", housekeeping(machine))
    return machine.simulate(ms)
