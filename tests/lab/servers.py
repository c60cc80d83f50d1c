"""Starts Debian's servers in a folder, on a Unix socket there, and stops them again."""
import contextlib
import os
import pwd
import shutil
import signal
import subprocess
import time
from pathlib import Path

from lab.case import Unavailable

PATIENCE_S = 30
CPUS = len(os.sched_getaffinity(0))


def require(*programs):
    for program in programs:
        if not shutil.which(program):
            raise Unavailable(f"{program} is not installed")


def output_of(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True,
                          timeout=4 * PATIENCE_S, **options)
    assert done.returncode == 0, f"{command[0]} failed: {done.stdout}{done.stderr}"
    return done.stdout


@contextlib.contextmanager
def running(command, log, stop=signal.SIGTERM, **options):
    with open(log, "w") as output:
        process = subprocess.Popen(list(map(str, command)), stdin=subprocess.DEVNULL,
                                   stdout=output, stderr=output, **options)
    try:
        yield process
    finally:
        process.send_signal(stop)
        try:
            process.wait(PATIENCE_S)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


@contextlib.contextmanager
def serving(folder, command, probe, **options):
    """Yields the server's pid once the command probe succeeds."""
    log = folder / "server.log"
    with running(command, log, cwd=folder, **options) as server:
        deadline = time.monotonic() + PATIENCE_S
        while subprocess.run(list(map(str, probe)), capture_output=True).returncode:
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.05)
        yield server.pid


def listening(port):
    """A probe for a server that has no client at hand."""
    return ["bash", "-c", f": </dev/tcp/127.0.0.1/{port}"]


@contextlib.contextmanager
def loop_device(folder):
    """A disk that serves one request at a time, however fast the disk beneath it is."""
    (folder / "disk").write_bytes(os.urandom(8 << 20))
    made = subprocess.run(["losetup", "--find", "--show", "--read-only", folder / "disk"],
                          capture_output=True, text=True)
    if made.returncode:
        raise Unavailable(made.stderr.strip())
    try:
        yield made.stdout.strip()
    finally:
        subprocess.run(["losetup", "--detach", made.stdout.strip()], check=True)


def hand_to_nobody(folder):
    """Returns the options that run a program as the folder's new owner."""
    user = pwd.getpwnam("nobody")
    os.chown(folder, user.pw_uid, user.pw_gid)
    return {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": ()}


def nginx_settings(folder, site):
    """Writes the settings of an nginx with one worker, whose files all stay in the folder."""
    (folder / "settings").write_text(f"""
        daemon off; pid pid; events {{}}
        http {{
            access_log off;
            client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
            uwsgi_temp_path temp; scgi_temp_path temp;
            {site}
        }}
    """)


def haproxy_settings(folder, port, backend, options=""):
    """Writes the settings of a haproxy with one backend, to which the options apply."""
    (folder / "settings").write_text(f"""
        global
            maxconn 1000
        listen site
            mode http
            timeout connect 5s
            timeout client 30s
            timeout server 30s
            bind 127.0.0.1:{port}
            server backend 127.0.0.1:{backend} {options}\n""")


def redis_client(folder, program="redis-cli"):
    return [program, "-s", folder / "socket"]


def redis(folder, *settings):
    require("redis-server", "redis-cli", "redis-benchmark")
    command = ["redis-server", "--port", 0, "--unixsocket", folder / "socket", "--save", "",
               "--appendonly", "yes", "--appendfsync", "always", *settings]
    return serving(folder, command, [*redis_client(folder), "ping"])


def postgres_program(name):
    """Debian keeps the server off the PATH, and wraps the clients in Perl."""
    found = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    if not found:
        raise Unavailable(f"PostgreSQL's {name} is not installed")
    return found[-1]


def postgres_client(folder, program):
    return [postgres_program(program), "-h", folder, "-U", "postgres"]


def postgres(folder, port=None):
    """With a port, it listens on the loopback interface too, and its clients must name that."""
    user = hand_to_nobody(folder)
    output_of(postgres_program("initdb"), "-D", "data", "-U", "postgres", "--auth=trust",
              "--no-locale", cwd=folder, **user)
    return postgres_on_data(folder, user, port=port)


def postgres_standby(folder, primary, *settings):
    """primary is the folder of a running server."""
    user = hand_to_nobody(folder)
    output_of(*postgres_client(primary, "pg_basebackup"), "-D", "data", "--write-recovery-conf",
              "--checkpoint=fast", "--no-sync", cwd=folder, **user)
    return postgres_on_data(folder, user, *settings)


def postgres_on_data(folder, user, *settings, port=None):
    host, on_port = ("127.0.0.1", ["-p", port]) if port else ("", [])
    command = [postgres_program("postgres"), "-D", "data", "-k", folder, "-h", host, *on_port,
               *settings]
    probe = [*postgres_client(folder, "pg_isready"), *on_port]
    # SIGTERM would wait for the clients to leave.
    return serving(folder, command, probe, stop=signal.SIGINT, **user)


def mariadb_client(folder):
    return ["mariadb", "--no-defaults", "--socket", folder / "socket", "--user=root", "--execute"]


def mariadb(folder, *options):
    require("mariadb", "mariadb-install-db", "/usr/sbin/mariadbd")
    user = hand_to_nobody(folder)
    settings = ["--no-defaults", f"--datadir={folder}/data"]
    output_of("mariadb-install-db", *settings, "--auth-root-authentication-method=normal",
              cwd=folder, **user)
    command = ["/usr/sbin/mariadbd", *settings, "--skip-networking", f"--socket={folder}/socket",
               *options]
    return serving(folder, command, [*mariadb_client(folder), "select 1"], **user)
