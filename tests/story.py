"""Writes the kernel's trace text for a story told in milliseconds."""

TASK, SOFTIRQ, HARDIRQ = "d..2.", "d.s2.", "d.h2."
# Each with how it must be shown.
HOSTILE_NAMES = {"</script><img>": "</script><img>", "<!--<script>": "<!--<script>",
                 "a\"'\\;&lt;\\N": "a\"'\\;&lt;\\N",
                 "\x1b[2J\udcff\u202e": "\\x1b[2J\\xff\\xe2\\x80\\xae"}


class Story:
    """Each thread has a CPU of its own, and starts on it at time 0. Lines may come in any order."""

    def __init__(self, *names, pid=None):
        self.lines = []
        self.tids = {}
        self.pids = {}
        for name in names:
            self.add(name, pid)
            self.run(0, name)

    def add(self, name, pid=None):
        self.tids[name] = 100 + len(self.tids)
        self.pids[name] = pid

    def cpu(self, name):
        return self.tids[name] - 99

    @staticmethod
    def comm(name):
        """'worker#2' is a second thread that is called 'worker'."""
        return name.split("#")[0]

    def log(self, ms, name, event, flags=TASK, cpu=None):
        task = f"{self.comm(name)}-{self.tids[name]}" if name else "<idle>-0"
        cpu = (self.cpu(name) if name else 0) if cpu is None else cpu
        pid = self.pids.get(name) or "-------"
        self.lines.append((ms, f"{task:>24} ({pid:>7}) [{cpu:03}] {flags} "
                               f"{50 + ms / 1000:.6f}: {event}"))

    def switch(self, ms, old, state, new, cpu):
        def task(key, name):
            comm, tid = (self.comm(name), self.tids[name]) if name else ("swapper", 0)
            return f"{key}_comm={comm} {key}_pid={tid} {key}_prio=120"
        self.log(ms, old, f"sched_switch: {task('prev', old)} prev_state={state} ==> "
                          f"{task('next', new)}", cpu=cpu)

    def run(self, ms, name):
        self.switch(ms, None, "R", name, self.cpu(name))

    def block(self, ms, name, state="S"):
        self.switch(ms, name, state, None, self.cpu(name))

    def waking(self, ms, current, name, flags=TASK):
        self.log(ms, current, f"sched_waking: comm={self.comm(name)} pid={self.tids[name]} "
                              "prio=120 target_cpu=000", flags)

    def wait(self, start, end, name, waker):
        self.block(start, name)
        self.waking(end, waker, name)
        self.run(end, name)

    def sleep(self, start, end, name, landed_on=None):
        self.block(start, name)
        self.log(end, landed_on, "hrtimer_expire_entry: hrtimer=1 function=hrtimer_wakeup", HARDIRQ)
        self.waking(end, landed_on, name, HARDIRQ)
        self.log(end, landed_on, "hrtimer_expire_exit: hrtimer=1", HARDIRQ)
        self.run(end, name)

    def request(self, start, end, name, sectors=8, issuer=None, landed_on=None):
        """name waits for a request to the disk 8:0."""
        where = f"{self.tids[name] * 1000} + {sectors}"
        self.log(start, name, f"block_bio_queue: 8,0 WS {where} [x]")
        self.log(start, issuer or name, f"block_rq_issue: 8,0 WS {sectors * 512} () {where} [x]")
        self.block(start, name, "D")
        self.log(end, landed_on, "irq_handler_entry: irq=24 name=nvme0q1", HARDIRQ)
        self.log(end, landed_on, f"block_rq_complete: 8,0 WS () {where} [0]", HARDIRQ)
        self.waking(end, landed_on, name, HARDIRQ)
        self.log(end, landed_on, "irq_handler_exit: irq=24 ret=handled", HARDIRQ)
        self.run(end, name)

    def create(self, ms, creator, name, flags=0):
        self.add(name, self.pids[creator] if flags else None)
        self.log(ms, creator, f"task_newtask: pid={self.tids[name]} comm={self.comm(creator)} "
                              f"clone_flags={flags:x} oom_score_adj=0")
        self.run(ms, name)

    def end(self, ms):
        self.log(ms, None, "cpu_idle: state=1 cpu_id=0")
        return self

    def __str__(self):
        return "".join(line + "\n" for _, line in sorted(self.lines, key=lambda line: line[0]))


def pipeline(*others, fast="fast", slow="slow"):
    """For 200 ms, fast waits for slow 8 ms in every 10."""
    story = Story(fast, slow, *others)
    for ms in range(0, 200, 10):
        story.wait(ms + 2, ms + 10, fast, slow)
    return story


def hub(names, length_ms):
    """Each of the threads waits for hub 9 ms in every 10."""
    story = Story("hub", *names)
    for name in names:
        for ms in range(0, length_ms, 10):
            story.wait(ms + 1, ms + 10, name, "hub")
    return story
