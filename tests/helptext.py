"""What the installed programs say about their own commands and options."""
import functools
import re

from product import whywait

COMMANDS = re.findall(r"^  (\w+) ", whywait("--help").stdout.partition("Commands:")[2], re.M)
assert "report" in COMMANDS


@functools.cache
def options_of(command):
    """Maps each option, long or short, to what --help calls its value. A switch has ''."""
    rows = re.findall(r"^  (?:(-\w), |    )(--[a-z-]+) (\S*)", whywait(command, "--help").stdout,
                      re.M)
    return {name: value for *names, value in rows for name in names if name}


def choices_of(command, option):
    """The values of an option that takes one of a few words, from its refusal of another."""
    value = options_of(command)[option]
    if "|" in value:
        return set(value.split("|"))
    if value not in ("FORMAT", "ORDER"):
        return set()
    hint = whywait(command, option, "nonsense", status=2).stderr.partition("hint: choose ")[2]
    return set(re.split(r", | or ", hint.strip()))
