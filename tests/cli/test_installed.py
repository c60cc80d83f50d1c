"""What is installed beside the programs."""
import os
import pty
import re
import select
import shutil
import subprocess

import pytest

from helptext import COMMANDS, choices_of, options_of
from product import BIN, whywait

SHARE = BIN.parent / "share"
ENVIRONMENT = {**os.environ, "PATH": f"{BIN}:{os.environ['PATH']}"}
COMPLETIONS = [("whywait lat", "latency"), ("whywait-record --rin", "--ring"),
               ("whywait record -- sha224s", "sha224sum")]


def test_both_programs_give_the_version_of_the_pkg_config_file():
    def ask(question):
        return subprocess.check_output(["pkg-config", question, "whywait"], text=True,
                                       env={**os.environ, "PKG_CONFIG_PATH": SHARE / "pkgconfig"})
    version = ask("--modversion")
    assert whywait("--version").stdout == f"whywait {version}"
    assert whywait("record", "--version").stdout == f"whywait-record {version}"
    assert ask("--libs").strip() == "" and (BIN.parent / "include/whywait.h").exists()


def offered_by_bash(line):
    script = """. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
                _whywait "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}" """
    words = line.split(" ")
    return set(subprocess.check_output(
        ["bash", "-c", script, SHARE / "bash-completion/completions" / words[0], *words],
        text=True, env=ENVIRONMENT).split())


# Tab prints each word that the completion system accepts, and clears the line.
ZSHRC = """
autoload compinit; compinit -uD; PS1='ready '
compadd() {
    local -a accepted
    [[ " $* " == *" -"[OAD]" "* ]] || builtin compadd -O accepted "$@"
    offered+=($accepted)
    builtin compadd "$@"
}
show() { offered=(); zle complete-word; BUFFER=; print "<offered $offered>" }
zle -N show; bindkey -e; bindkey '^I' show; unsetopt auto_list auto_menu
"""


@pytest.fixture(scope="module")
def offered_by_zsh(tmp_path_factory):
    if not shutil.which("zsh"):
        pytest.skip("needs zsh")
    home = tmp_path_factory.mktemp("zsh")
    (home / ".zshrc").write_text(f"fpath=({SHARE}/zsh/site-functions $fpath){ZSHRC}")
    ours, theirs = pty.openpty()

    def await_match(pattern):
        shown = ""
        while not (match := re.search(pattern, shown)):
            assert select.select([ours], [], [], 30)[0], shown
            shown += os.read(ours, 4096).decode()
        return match

    def offered(line):
        os.write(ours, f"{line}\t".encode())
        return set(await_match("<offered ([^>]*)>")[1].split())
    with subprocess.Popen(["zsh", "-di"], stdin=theirs, stdout=theirs, stderr=theirs,
                          start_new_session=True,
                          env={**ENVIRONMENT, "ZDOTDIR": home, "TERM": "xterm"}) as shell:
        try:
            await_match("ready ")
            yield offered
        finally:
            shell.kill()


@pytest.fixture(params=["bash", "zsh"])
def offered(request):
    """Takes a line as typed, and returns the words that Tab would offer at its end."""
    return offered_by_bash if request.param == "bash" else request.getfixturevalue("offered_by_zsh")


@pytest.mark.parametrize("line, wanted", COMPLETIONS)
def test_a_word_is_completed(offered, line, wanted):
    assert offered(line) == {wanted}


def test_completion_offers_exactly_the_commands(offered):
    assert offered("whywait ") == set(COMMANDS)


@pytest.mark.parametrize("command", COMMANDS)
def test_completion_offers_exactly_the_options_and_their_choices(offered, command):
    options = {option for option in options_of(command) if option.startswith("--")}
    assert offered(f"whywait {command} --") == options
    for option in options:
        if choices := choices_of(command, option):
            assert offered(f"whywait {command} {option} ") == choices, option
