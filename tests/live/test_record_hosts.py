"""record --hosts, through a real ssh and sshd. Each host is this machine under another name."""
import os
import re
import select
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from forge import Fields, sections
from product import ROOT, WHYWAIT, whywait
from recorder import NOBODY, STRETCH, contents, eventually, recorder, running
from sshd import PASSWORD, USERS, free_port, sshd

MACHINE, TARGET, RESUME, PAUSE, END = 1, 5, 7, 9, 11
QUICK = "--no-stacks", "--buffer-size", "1M"
SERVED = """#include <unistd.h>
__attribute__((noinline)) void doze_off(void) { for (;;) usleep(10000); }
int main(void) { doze_off(); }
"""


@pytest.fixture(scope="module")
def server():
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        os.chmod(folder, 0o755)
        with sshd(Path(folder).resolve()) as started:
            yield started


@pytest.fixture
def hosts(server, here, monkeypatch):
    server.reset()
    monkeypatch.setenv("PATH", server.path)
    monkeypatch.setenv("TMPDIR", str(server.tmp))
    return server


def record(*arguments, **options):
    """Without a terminal, whoever runs the tests."""
    return whywait("record", *arguments, start_new_session=True, **options).stderr


def gathered(data):
    names = (data / "hosts").read_text().splitlines()
    assert sorted(os.listdir(data)) == sorted(["hosts", *names])
    for name in names:
        assert meta_of(data / name, END)
    return names


def meta_of(folder, wanted):
    return [Fields(payload) for kind, payload in sections((folder / "meta").read_bytes())
            if kind == wanted]


def target_of(folder):
    [target] = meta_of(folder, TARGET)
    return target.number(), target.text()


def test_two_hosts_while_a_command_runs(hosts, here, data):
    hosts.on_login("web", "echo Welcome; printf 'no newline'; echo '\033[31mlast login' >&2")
    subprocess.run(["cc", "-O1", "-o", "served", "-xc", "-"], input=SERVED, text=True, check=True)
    with running("./served") as served:
        said = record("--hosts", "web,sudoer@db", "-p", f"db:{served.pid}", "--", "sh", "-c",
                      f"sleep {0.5 * STRETCH}; exit 3", status=3)
    os.unlink("served")
    assert gathered(data) == ["web", "db"]
    assert "whywait: web: \\x1b[31mlast login\n" in said and "saved 2 hosts" in said
    assert target_of(data / "web") == (0, "") and target_of(data / "db") == (2, str(served.pid))
    assert ";doze_off;" in whywait("report", data / "db", "--format", "folded").stdout
    starts, ends = ([meta_of(data / name, kind)[0].number() for name in ("web", "db")]
                    for kind in (RESUME, END))
    assert min(ends) - max(starts) >= 0.5e9
    assert not os.listdir(hosts.tmp)


def test_signals_reach_every_host_and_then_the_command(hosts, data):
    with recorder("--hosts", "web,localhost", "--paused", *QUICK, "--", "sleep", 120,
                  ready="whywait: paused") as started:
        started.send(signal.SIGUSR1, "whywait: recording 2 hosts")
        started.send(signal.SIGUSR2, "whywait: paused")
        started.send(signal.SIGUSR1, "whywait: recording 2 hosts")
        started.finish(signal.SIGINT, status=128 + signal.SIGINT)
    assert list(hosts.calls()) == ["web"]
    assert gathered(data) == ["web", "localhost"]
    for name in "web", "localhost":
        assert [len(meta_of(data / name, kind)) for kind in (RESUME, PAUSE)] == [2, 1]


def test_passwords_and_control_c_at_a_terminal(hosts, data):
    hosts.configure("*", "PreferredAuthentications password")
    terminal, inner = os.openpty()
    shown = ""

    def expect(text):
        nonlocal shown
        start = len(shown)
        while text not in shown[start:]:
            assert select.select([terminal], [], [], 30 * STRETCH)[0], shown
            shown += os.read(terminal, 1).decode()

    with subprocess.Popen(["setsid", "--ctty", WHYWAIT, "record", "--hosts", "a,b", *QUICK],
                          stdin=inner, stdout=inner, stderr=inner,
                          env={**os.environ, "TERM": "xterm"}) as process:
        try:
            for _ in "ab":
                expect("password: ")
                os.write(terminal, f"{PASSWORD}\n".encode())
            expect("[recording ")
            os.write(terminal, b"\x03")
            expect("saved 2 hosts")
            assert process.wait(60) == 0, shown
        finally:
            process.kill()
            os.close(terminal)
            os.close(inner)
    assert gathered(data) == ["a", "b"] and PASSWORD not in shown


def test_a_dropped_connection_loses_nothing(hosts, data):
    with recorder("--hosts", "web,sudoer@db", *QUICK) as started:
        os.kill(int(hosts.calls()["sudoer@db"][0]), signal.SIGKILL)
        started.expect("whywait: error: db: the connection was lost")
        started.expect("whywait: hint: fetch it")
        left = Path(re.search(r"db: its recorder ends by itself, and its data stays in (\S+)",
                              started.said)[1])
        eventually(lambda: meta_of(left, END))
        started.finish(status=1)
    assert gathered(data) == ["web"] and "saved 1 of 2 hosts" in started.said
    assert list(hosts.tmp.iterdir()) == [left]
    assert {path.stat().st_uid for path in [left, *left.iterdir()]} == {USERS["sudoer"]}


def has_exited(folder):
    """A recorder still has work to do after it has written its last section."""
    [machine] = meta_of(folder, MACHINE)
    *_, pid = [machine.text() for _ in range(3)] + [machine.number() for _ in range(5)]
    return not Path(f"/proc/{pid}").exists()


def test_a_second_interrupt_gives_up_on_a_host_that_hangs(hosts, data):
    with recorder("--hosts", "web,db", *QUICK) as started:
        os.kill(int(hosts.calls()["db"][0]), signal.SIGSTOP)
        started.process.send_signal(signal.SIGINT)
        eventually(lambda: any(has_exited(left) for left in hosts.tmp.iterdir()))
        time.sleep(1.1)
        started.finish(signal.SIGINT, status=1)
    assert gathered(data) == ["web"] and "db: its recorder ends by itself" in started.said
    [left] = hosts.tmp.iterdir()
    eventually(lambda: meta_of(left, END))


def test_each_host_that_fails_says_why(hosts, data):
    hosts.configure("down", f"Port {free_port()}")
    hosts.on_login("bare", "PATH=/bin")
    (hosts.folder / "old").mkdir(exist_ok=True)
    hosts.write("old/whywait-record", "#!/bin/sh\nexit 2\n", 0o755)
    hosts.on_login("old", f"PATH={hosts.folder}/old:/bin")
    hosts.on_login("homeless", "TMPDIR=/nonexistent")
    said = record("--hosts", "down,bare,plain@user,old,homeless,good", "--backend", "tracefs",
                  "-d", 0.1, *QUICK, status=1)
    assert gathered(data) == ["good"]
    for words in ("down: ssh could not log in", "bare: whywait-record is not installed",
                  "hint: add --copy-recorder", "user: the login is not root",
                  "old: its whywait-record is too old",
                  "homeless: error: cannot make a folder", "good: sockets are not recorded"):
        assert words in said


@pytest.fixture
def lending(hosts):
    """A recorder that has a static one only for this machine. It stands in for that itself."""
    (hosts.folder / "lib/whywait").mkdir(parents=True, exist_ok=True)
    lent = hosts.folder / f"lib/whywait/whywait-record-{os.uname().machine}"
    if not lent.exists():
        lent.symlink_to(hosts.folder / "remote/whywait-record")
    return [hosts.folder / "remote/whywait-record", "--copy-recorder", *QUICK]


def with_mounts(**options):
    """A login script for a host without a recorder, where these folders are mounted anew."""
    mounts = "".join(f"mount -t tmpfs -o {option} none /{folder.replace('_', '/')} && "
                     for folder, option in options.items())
    return f"PATH=/bin exec unshare -m sh -c '{mounts} sh -c \"$SSH_ORIGINAL_COMMAND\"'"


def with_program(hosts, name, script):
    folder = Path(tempfile.mkdtemp(dir=hosts.folder))
    hosts.write(folder / name, f"#!/bin/sh\n{script}\n", 0o755)
    return f"PATH={folder}:/bin"


def test_a_host_that_lacks_this_recorder_is_lent_one(hosts, lending, data):
    hosts.on_login("bare", "PATH=/bin; printf 'no newline'")
    hosts.on_login("old", with_program(hosts, "whywait-record", "exit 2"))
    hosts.on_login("strict", with_mounts(run="noexec", var_lib="ro", root="mode=700"))
    said = subprocess.run(
        [*lending, "--hosts", "admin@bare,old,strict,sudoer@has", "--", "sh", "-c",
         f"stat -c 'copy %a %u' {hosts.root}/run/whywait-copy-* "
         f"{hosts.root}/run/whywait-copy-*/*"],
        capture_output=True, text=True, start_new_session=True, timeout=120)
    assert said.returncode == 0, said.stderr
    assert gathered(data) == ["bare", "old", "strict", "has"]
    assert said.stdout == "copy 700 0\n" * 4
    assert dict(re.findall(r"(\w+): using a copy of whywait-record in /(\w+)/", said.stderr)) == \
        {"bare": "run", "old": "run", "strict": "root"}
    eventually(lambda: not list(hosts.root.glob("run/whywait*")))


def test_a_copy_is_removed_when_the_connection_drops(hosts, lending):
    hosts.on_login("bare", "PATH=/bin")
    with running(*lending, "--hosts", "admin@bare", stderr=subprocess.PIPE, text=True) as process:
        assert any(line.startswith("whywait: recording") for line in process.stderr)
        [copy] = hosts.root.glob("run/whywait*")
        os.kill(int(hosts.calls()["admin@bare"][0]), signal.SIGKILL)
        eventually(lambda: not copy.exists())
        assert process.wait(60) == 1
    [left] = hosts.tmp.iterdir()
    assert meta_of(left, END) and left.stat().st_uid == USERS["admin"]


def test_a_copy_that_cannot_be_made_says_why(hosts, lending, here):
    other = {"x86_64": "aarch64", "aarch64": "x86_64"}[os.uname().machine]
    hosts.on_login("narrow", "PATH=/bin")
    hosts.on_login("other", with_program(hosts, "uname", f"echo {other}"))
    hosts.on_login("odd", with_program(hosts, "uname", "echo ../../remote/whywait-record"))
    hosts.on_login("full", with_mounts(run="size=4k"))
    hosts.on_login("open", with_mounts(run="noexec", var_lib="noexec", root="noexec",
                                       tmp="mode=777", var_tmp="uid=60002"))
    said = subprocess.run([*lending, "--hosts", "sudoer@narrow,other,odd,full,open", "-d", "0.01"],
                          capture_output=True, text=True, start_new_session=True, timeout=120)
    assert said.returncode == 1 and not os.listdir(here)
    for words in ("narrow: copying the recorder needs a root login",
                  f"other: there is no static recorder to copy at {hosts.folder}/lib/whywait/"
                  f"whywait-record-{other}", "odd: --copy-recorder is for x86-64 and arm64",
                  "full: the copy of the recorder could not be", "open: no folder there can hold"):
        assert words in said.stderr
    eventually(lambda: not list(hosts.root.glob("run/whywait*")))


def test_another_users_file_is_never_lent(hosts, lending, here):
    other = {"x86_64": "aarch64", "aarch64": "x86_64"}[os.uname().machine]
    hosts.on_login("other", with_program(hosts, "uname", f"echo {other}"))
    planted = hosts.folder / f"lib/whywait/whywait-record-{other}"
    planted.write_text("#!/bin/sh\n")
    try:
        os.chown(planted, USERS["admin"], -1)
        said = subprocess.run([*lending, "--hosts", "other", "-d", "0.01"],
                              capture_output=True, text=True, start_new_session=True, timeout=120)
    finally:
        planted.unlink()
    assert said.returncode == 1 and f"{planted} belongs to another user" in said.stderr


def test_what_a_host_sends_is_checked(hosts, here):
    faults = {"climber": "it sent an unexpected file", "giant": "it sent more than --max-size",
              "long": "it sent more of a file", "short": "it sent less of a file",
              "twice": "cannot make the file 'meta'", "newer": "its whywait-record 9.9 does not"}
    for name in faults:
        hosts.on_login(name, f"PYTHONPATH={ROOT}/tests exec /usr/bin/python3 -BS "
                       f"{ROOT}/tests/programs/false_agent.py {name}")
    said = record("--hosts", ",".join(faults), "-d", 0.01, status=1)
    for name, words in faults.items():
        assert f"error: {name}: {words}" in said
    assert "\033" not in said and "scp" not in said
    assert not os.listdir(here)


@pytest.mark.parametrize("arguments", [
    *(["--hosts", name] for name in [
        "-oProxyCommand=touch${IFS}hit", "user@-oX", "a;touch hit", "$(touch hit)", "`id`@a",
        "a b", "a\nb", "../a", "ssh://%60id%60@a", "a,,b", "a@", "a,a",
        ",".join(f"h{i}" for i in range(257))]),
    ["--hosts", "a", "-p", "b:1"], ["--hosts", "a", "-p", "a:"], ["-p", "a:1"],
    ["--hosts", "a", "-p", "a:1", "--comm", "a:x"], ["--hosts", "a", "-p", "1", "--comm", "a:x"],
    ["--hosts", "a", "--ring", "8M"], ["--hosts", "a", "--rotate", "1"], ["--copy-recorder"],
], ids=lambda arguments: " ".join(arguments)[:40])
def test_misuse_never_reaches_ssh(hosts, here, arguments):
    assert "whywait: error: " in record(*arguments, status=2)
    assert not hosts.calls() and not os.listdir(here)


def test_names_and_arguments_stay_text(hosts, here, data):
    name = "a:';$(>hit) -o"
    with running(shutil.copy("/bin/sleep", here / name), 120):
        record("--hosts", "..,chief@hosts,hosts", "--comm", name, "--comm", f"chief@hosts:{name}*",
               "-d", 0.05, *QUICK)
    assert gathered(data) == ["_.", "hosts-2", "hosts-3"]
    assert [target_of(data / host)[1] for host in gathered(data)] == [name, name + "*", name]
    assert len({(*call[1:-2], call[-1]) for call in hosts.calls().values()}) == 1
    assert all(call[-3] == "--" and name not in call[-1] for call in hosts.calls().values())


def test_a_target_must_be_on_some_host(hosts, here, data):
    with running("sleep", 120) as process:
        # A cgroup is given as a folder, here one that only the second login's directory has.
        (here / "group").mkdir()
        (here / "group/cgroup.procs").write_text(str(process.pid))
        hosts.on_login("has", f"cd {here}")
        said = record("--hosts", "lacks,has", "--cgroup", "group", "-d", 0.05, *QUICK)
    assert "lacks: there is no cgroup 'group', so it is recorded without a target" in said
    assert [target_of(data / host) for host in ("lacks", "has")] == [(0, ""), (4, "group")]
    before = contents(here)
    said = record("--hosts", "web", "--comm", "web:no-such-name", *QUICK, status=1)
    assert "no process or thread is named 'no-such-name' on web" in said
    assert contents(here) == before and not os.listdir(hosts.tmp)


def test_all_stop_when_the_given_processes_have_exited(hosts, data):
    with running("sleep", 120) as first, running("sleep", 120) as second:
        with recorder("-p", f"db:{first.pid}", second.pid, "--hosts", "web,db", *QUICK) as started:
            for process in first, second:
                process.kill()
                process.wait()
            started.finish(None)
    assert gathered(data) == ["web", "db"]
    assert target_of(data / "db") == (2, f"{first.pid},{second.pid}")


def test_a_pid_that_several_hosts_have_needs_its_host(hosts, here):
    before = contents(here)
    said = record("--hosts", "web,db", "-p", os.getpid(), *QUICK, status=2)
    assert f"both web and db have a pid {os.getpid()}" in said and f"-p web:{os.getpid()}" in said
    assert contents(here) == before and not os.listdir(hosts.tmp)


def test_a_host_that_stops_alone_says_so_at_once(hosts, data):
    with running("sleep", 120) as first, running("sleep", 120) as second:
        with recorder("-p", f"web:{first.pid},db:{second.pid}", "--hosts", "web,db",
                      *QUICK) as started:
            first.kill()
            first.wait()
            started.expect("whywait: warning: web has stopped recording, since its target has")
            started.finish(signal.SIGINT)
    assert gathered(data) == ["web", "db"]


def test_the_folder_is_replaced_like_any_recording(hosts, here, data):
    under_sudo = {**os.environ, "SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)}
    record("--hosts", "localhost", "-d", 0.01, *QUICK, env=under_sudo)
    assert {(path.stat().st_uid, path.stat().st_mode & 0o77)
            for path in [data, *data.rglob("*")]} == {(NOBODY, 0)}
    record("--hosts", "web", "-d", 0.01, *QUICK)
    assert (gathered(here / "whywait.data.old"), gathered(data)) == (["localhost"], ["web"])
    record("-d", 0.01, *QUICK)
    assert gathered(here / "whywait.data.old") == ["web"] and len(os.listdir(here)) == 2
    (here / "whywait.data.old/web/notes").touch()
    assert "not the recorder's" in record("--hosts", "web", status=1)
    (here / "inventory").mkdir()
    (here / "inventory/hosts").write_text("web\n")
    assert "is not a recording" in record("--hosts", "web", "-o", "inventory", status=1)
