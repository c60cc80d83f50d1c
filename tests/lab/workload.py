"""A case that runs one of the programs in tests/workloads."""
import contextlib
import subprocess

from lab.case import Case, Judgement, record_command
from product import WORKLOAD, whywait
from recorder import STRETCH, workload

SECONDS = STRETCH
DECOYS = {"housekeeper", "idle-*"}


class Workload(Case):
    """Right if the verdict is one of those given, and a culprit's resource comes first."""

    # False where the switch is in the surroundings.
    eases_itself = True
    seconds = SECONDS

    def __init__(self, name, truth, culprits=(), resource=None, verdicts=("limited",), *,
                 program=None, argument="", halves=True, ways=("command",)):
        self.name, self.truth, self.halves, self.ways = name, truth, halves, ways
        self.culprits, self.resource, self.verdicts = culprits, resource, verdicts
        self.program, self.argument = program or name, argument

    @contextlib.contextmanager
    def surroundings(self, eased):
        """Holds what goes on around one run. Yields the words that go before the command."""
        yield []

    def command(self, *flags):
        return [WORKLOAD, *flags, self.program, str(self.seconds), self.argument]

    def throughput(self, eased):
        flags = ["--rate", "--eased"] if eased and self.eases_itself else ["--rate"]
        with self.surroundings(eased) as prefix:
            return float(subprocess.check_output(prefix + self.command(*flags), timeout=60))

    def record(self, way, output):
        if way == "attach":
            with workload(self.program, self.argument) as process:
                whywait("record", "-o", output, "-p", process.pid, "-d", SECONDS)
            return
        with self.surroundings(False) as prefix:
            record_command(output, *prefix, *self.command())

    def evidence(self, report):
        """Whatever else this case's answer must hold."""
        return True

    def judge(self, report):
        limits, limit = report.first["limits"], self.true_limit(report)
        right = (report.verdict in self.verdicts
                 and (not self.resource or bool(limit) and limit is limits[0])
                 and not DECOYS & {report.name(listed["vertex"]) for listed in limits}
                 and self.evidence(report))
        return Judgement(right, limit)


def words_of(finding):
    return " ".join(filter(None, [finding["summary"], *finding["notes"], finding["advice"]]))
