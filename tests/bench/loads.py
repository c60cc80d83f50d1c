"""Servers under a load that fills the CPUs, over TCP on loopback. Each yields the server's pid."""
import contextlib
import os
import signal
from pathlib import Path

from lab import servers
from lab.real_web import free_port, nginx
from lab.servers import output_of

NGINX_SETTINGS = """
    daemon off; pid pid; worker_processes auto; events {{}}
    http {{
        access_log off; keepalive_requests 1000000000;
        client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
        uwsgi_temp_path temp; scgi_temp_path temp;
        server {{ listen 127.0.0.1:{0} reuseport; root .; }}
    }}
"""


@contextlib.contextmanager
def redis(folder):
    port = free_port()
    settings = "--appendonly", "no", "--bind", "127.0.0.1", "--port", port
    client = ["redis-benchmark", "-p", port, "-t", "set", "-q", "-l", "-n", 10 ** 7]
    with servers.redis(folder, *settings) as pid, servers.running(client, "client.log"):
        yield pid


@contextlib.contextmanager
def postgres(folder):
    port = free_port()
    user = servers.hand_to_nobody(folder)
    output_of(servers.postgres_program("initdb"), "-D", "data", "-U", "postgres", "--auth=trust",
              "--no-locale", cwd=folder, **user)
    address = "-h", "127.0.0.1", "-p", port
    pgbench = [servers.postgres_program("pgbench"), *address, "-U", "postgres"]
    with servers.serving(folder,
                         [servers.postgres_program("postgres"), "-D", "data", "-k", "", *address],
                         [servers.postgres_program("pg_isready"), *address],
                         stop=signal.SIGINT, **user) as pid:
        output_of(*pgbench, "--initialize", "--scale=2", "postgres")
        client = [*pgbench, "--select-only", "--client=8", f"--jobs={os.cpu_count()}",
                  "--time=36000", "--no-vacuum", "postgres"]
        with servers.running(client, "client.log"):
            yield pid


@contextlib.contextmanager
def web(folder):
    port = free_port()
    Path(folder / "index.html").write_text("<p>A small page.</p>\n" * 30)
    Path(folder / "settings").write_text(NGINX_SETTINGS.format(port))
    url = f"http://127.0.0.1:{port}/index.html"
    client = ["wrk", f"--threads={os.cpu_count()}", "--connections=32", "--duration=10h", url]
    with nginx(folder, ["ab", url]) as pid, servers.running(client, "client.log"):
        yield pid


LOADS = {"`pgbench -S -c 8`": postgres, "`redis-benchmark -t set`": redis, "nginx under wrk": web}


def packets():
    """Each request is two. Asking the server or the client for a count would add to the load."""
    return int(Path("/sys/class/net/lo/statistics/tx_packets").read_text())
