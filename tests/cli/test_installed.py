"""What is installed beside the programs."""
import os
import pty
import select
import shutil
import subprocess

import pytest

from product import BIN, whywait

SHARE = BIN.parent / "share"
ENVIRONMENT = {**os.environ, "PATH": f"{BIN}:{os.environ['PATH']}"}
COMPLETIONS = [("whywait lat", "latency"), ("whywait report --sal", "--salvage"),
               ("whywait report --format perf", "perfetto"), ("whywait-record --rin", "--ring"),
               ("whywait record --dura", "--duration"), ("whywait record -- sha224s", "sha224sum")]


def test_both_programs_give_the_version_of_the_pkg_config_file():
    def ask(question):
        return subprocess.check_output(["pkg-config", question, "whywait"], text=True,
                                       env={**os.environ, "PKG_CONFIG_PATH": SHARE / "pkgconfig"})
    version = ask("--modversion")
    assert whywait("--version").stdout == f"whywait {version}"
    assert whywait("record", "--version").stdout == f"whywait-record {version}"
    assert ask("--libs").strip() == "" and (BIN.parent / "include/whywait.h").exists()


@pytest.mark.parametrize("line, wanted", COMPLETIONS)
def test_bash_completion(line, wanted):
    script = """. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
                _whywait "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}" """
    offered = subprocess.check_output(
        ["bash", "-c", script, SHARE / "bash-completion/completions" / line.split()[0],
         *line.split()], text=True, env=ENVIRONMENT)
    assert set(offered.split()) == {wanted}


@pytest.mark.skipif(not shutil.which("zsh"), reason="needs zsh")
@pytest.mark.parametrize("line, wanted", COMPLETIONS)
def test_zsh_completion(line, wanted, tmp_path):
    (tmp_path / ".zshrc").write_text(f"fpath=({SHARE}/zsh/site-functions $fpath)\n"
                                     "autoload compinit; compinit -uD; bindkey -e; PS1='ready '\n")
    ours, theirs = pty.openpty()

    def await_text(text):
        shown = b""
        while text.encode() not in shown:
            assert select.select([ours], [], [], 30)[0], shown
            shown += os.read(ours, 4096)
    with subprocess.Popen(["zsh", "-di"], stdin=theirs, stdout=theirs, stderr=theirs,
                          start_new_session=True,
                          env={**ENVIRONMENT, "ZDOTDIR": tmp_path, "TERM": "xterm"}) as shell:
        try:
            await_text("ready ")
            # Ctrl-A goes to the start of the line, to print it instead of running it.
            os.write(ours, f"{line}\t\x01printf '<%s>' \n".encode())
            await_text(f"<{wanted}>")
        finally:
            shell.kill()
