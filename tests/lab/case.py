"""What a case of the lab is. Each module synthetic*.py or real*.py lists its own in CASES."""
import contextlib
from fnmatch import fnmatchcase
from typing import NamedTuple

from product import whywait


class Judgement(NamedTuple):
    right: bool
    # The limit in the report that the switch eases. Its gain is the prediction.
    limit: dict | None = None


class Case:
    """A program whose limit is known, and a switch that eases that limit.

    judge and the attributes must work without prepared: kept recordings are scored again.
    """

    name = ""
    truth = ""
    # Whether the switch halves one item. Only then is the predicted gain scored.
    halves = True
    # One word for each way to record it, such as "command" and "attach".
    ways = ("command",)
    # Patterns for the names of the groups that hold the true limit, and the resource that they
    # spend. They judge the two simpler methods; without culprits those go unjudged.
    culprits = ()
    resource = None

    @contextlib.contextmanager
    def prepared(self, folder):
        """Sets up in an empty temporary folder, and tears down. May raise Unavailable."""
        self.folder = folder
        yield

    def throughput(self, eased):
        """One run without the recorder, in operations a second; None if there is no switch."""
        return None

    def record(self, way, output):
        """Records the program, not eased, into the folder output, which does not exist yet."""
        raise NotImplementedError

    def judge(self, report):
        """Returns the Judgement of a product.Report's first finding."""
        raise NotImplementedError

    def question(self, report):
        """The options that ask for the gain of the switch, where that does not halve an item."""
        return None

    def is_culprit(self, report, vertex):
        name = report.name(vertex)
        return bool(name) and any(fnmatchcase(name, pattern) for pattern in self.culprits)

    def true_limit(self, report):
        """The first finding's largest limit in which a culprit spends the resource, or None."""
        return next((limit for limit in report.first["limits"]
                     if self.is_culprit(report, limit["vertex"])
                     and limit["resource"] == self.resource), None)

    def first_if_true(self, report):
        """The first limit, if it is the true one; or None."""
        limit = self.true_limit(report)
        return limit if [limit] == report.first["limits"][:1] else None


class Unavailable(Exception):
    """This machine cannot run the case, for the reason given."""


def functions_of(location):
    """Those in its stack, and a limit's hot ones."""
    return [*(location["stack"] or ()), *(hot["function"] for hot in location.get("hot") or ())]


def leading_fix(report):
    """The one that the summary speaks of, or None."""
    return next((fix for fix in report.first["fixes"] if fix["text"] == report.first["advice"]),
                None)


def fixes_of(report, kind):
    return [fix for fix in report.first["fixes"] if fix["kind"] == kind]


def record_command(output, *command, flags=(), **options):
    """options go to subprocess.run."""
    whywait("record", "-o", output, *flags, "--", *command, **options)


def select(parser, names, groups):
    """The cases that the names of cases and of groups stand for, each once; all, for no names."""
    known = groups | {case.name: [case] for cases in groups.values() for case in cases}
    for name in names:
        if name not in known:
            parser.error(f"unknown case '{name}'; choose from {', '.join(known)}")
    return list(dict.fromkeys(case for name in names or groups for case in known[name]))
