"""Cases made of Debian's own servers."""
import contextlib
import re

from hosts.case import Case, Truth
from hosts.guest import await_true
from hosts.rig import PUBLIC_ADDRESS, SHIFT, address_of
from lab.servers import postgres_program

POSTGRES_PORT, REDIS_PORT, GUNICORN_PORT, NGINX_PORT = 5432, 6379, 8000, 80
AS_POSTGRES = ("setpriv", "--reuid=postgres", "--regid=nogroup", "--clear-groups")
CALLERS = 2
NGINX = """daemon off; pid /tmp/nginx.pid; error_log stderr; events {{}}
http {{
    access_log off;
    server {{ listen {port}; location / {{ proxy_pass http://{backend}; }} }}
}}
"""
SHOP = """import functools
import {module}


@functools.cache
def backend():
    return {connect}


def list_orders():
    {call}


def application(environment, start_response):
    list_orders()
    start_response("200 OK", [("Content-Length", "3")])
    return [b"ok\\n"]
"""


def rate_after(label, output):
    return {"per_s": float(re.search(rf"{label}\s*([\d.]+)", output)[1])}


def psql(guest, statement):
    return guest.run(postgres_program("psql"), "-h", "/tmp", "-U", "postgres", "-Atc", statement)


@contextlib.contextmanager
def postgres(guest, *settings):
    """Yields its pid. The data is made the first time."""
    initdb = " ".join((*AS_POSTGRES, str(postgres_program("initdb"))))
    guest.shell(f"[ ! -d /data/postgres ] || exit 0\ncd /\n"
                f"{initdb} -D /data/postgres --auth=trust --no-locale --no-sync\n"
                "printf 'host %s all 10.0.0.0/8 trust\\n' all replication "
                ">>/data/postgres/pg_hba.conf\nsync")
    options = [word for setting in ("jit=off", "autovacuum=off", *settings)
               for word in ("-c", setting)]
    # SIGTERM would wait for the clients to leave.
    with guest.started(*AS_POSTGRES, postgres_program("postgres"), "-D", "/data/postgres", "-k",
                       "/tmp", "-h", "0.0.0.0", *options, stop="INT") as server:
        said = ""
        while "ready to accept" not in said:
            line = server.stdout.readline()
            if not line:
                raise RuntimeError(f"PostgreSQL did not start: {said}")
            said += line
        yield server.remote_pid


@contextlib.contextmanager
def gunicorn(guest, **shop):
    guest.write("/tmp/shop.py", SHOP.format(**shop))
    with guest.started("env", "PYTHONDONTWRITEBYTECODE=1", "gunicorn", "--chdir", "/tmp",
                       "--preload", "--workers", CALLERS, "--bind", f"0.0.0.0:{GUNICORN_PORT}",
                       "shop") as server:
        guest.await_listener(GUNICORN_PORT)
        yield server.remote_pid


@contextlib.contextmanager
def nginx(guest, backend):
    guest.write("/tmp/nginx.conf", NGINX.format(port=NGINX_PORT, backend=backend))
    with guest.started("nginx", "-c", "/tmp/nginx.conf") as server:
        guest.await_listener(NGINX_PORT)
        yield server.remote_pid


class Site(Case):
    """wrk asks from the router."""

    port = NGINX_PORT
    trial_s = 12
    recording_s = 15

    def load(self, rig, seconds):
        return rig.router, ["wrk", "-t1", f"-c{2 * CALLERS}", f"-d{seconds}", "--timeout", "30",
                            f"http://{address_of(0)}:{self.port}/"]

    def warm_up(self, rig):
        """Code runs slowly the first time: it is read from outside, and translated."""
        guest, command = self.load(rig, 4)
        guest.run(*command)

    def figures(self, output):
        if "Non-2xx" in output:
            raise RuntimeError(f"requests failed: {output}")
        return rate_after("Requests/sec:", output)


class SlowQuery(Site):
    """nginx calls gunicorn through the NAT, with a connection for each request."""

    name = "nginx-gunicorn-postgres"
    truth = Truth("db", "postgres*", "pg_sleep", "timer", None, "shorten", "half the sleep",
                  ("--what-if", "db:postgres*:timer=0.5"))
    hosts = ("web", "app", "db")
    translated = GUNICORN_PORT

    @contextlib.contextmanager
    def servers(self, rig, eased):
        web, app, db = rig.guests
        with (postgres(db) as database,
              gunicorn(app, module="psycopg2",
                       connect=f"psycopg2.connect('host={address_of(2)} user=postgres')",
                       call=f"backend().cursor().execute('select pg_sleep({0.4 / (1 + eased)})')"
                       ) as workers,
              nginx(web, f"{PUBLIC_ADDRESS}:{GUNICORN_PORT + SHIFT}") as front):
            self.warm_up(rig)
            yield [[front], [workers], [database]]


class RedisDisk(Site):
    name = "gunicorn-redis"
    truth = Truth("db", "redis-server*", "flushAppendOnlyFile", "disk", "disk.sync", "shorten",
                  "a disk twice as fast", ("--what-if", "db:redis-server*:disk=0.5"))
    port = GUNICORN_PORT

    @contextlib.contextmanager
    def servers(self, rig, eased):
        web, db = rig.guests[:2]
        db.shell("rm -rf /data/redis; mkdir /data/redis")
        with db.started("redis-server", "--dir", "/data/redis", "--protected-mode", "no", "--save",
                        "", "--appendonly", "yes", "--appendfsync", "always",
                        stop="KILL") as redis:
            db.await_listener(REDIS_PORT)
            with gunicorn(web, module="redis", connect=f"redis.Redis('{address_of(1)}')",
                          call="backend().incr('orders')") as workers:
                self.warm_up(rig)
                db.limit_disk(40 if eased else 20)
                yield [[workers], [redis.remote_pid]]


class Standby(Case):
    """Each commit waits until a synchronous standby has it on a slow disk."""

    name = "postgres-standby"
    truth = Truth("replica", "postgres*", "WalReceiverMain", "disk", "disk.sync", "shorten",
                  "a disk twice as fast", ("--what-if", "replica:postgres*:disk=0.5"))
    hosts = ("web", "db", "replica")
    trial_s = 12
    recording_s = 15

    @contextlib.contextmanager
    def installed(self, rig):
        web, db, replica = rig.guests
        web.write("/tmp/order.sql", "insert into orders values (1)\n")
        with postgres(db, "synchronous_standby_names=*") as self.primary:
            psql(db, "set synchronous_commit = local; create table if not exists orders (id int)")
            replica.shell("rm -rf /data/postgres")
            replica.run(*AS_POSTGRES, postgres_program("pg_basebackup"), "-h", address_of(1), "-D",
                        "/data/postgres", "--write-recovery-conf", "--checkpoint=fast")
            with postgres(replica) as self.standby:
                await_true(lambda: "sync" in psql(
                    db, "select sync_state from pg_stat_replication").split(), "the standby")
                yield
        replica.shell("rm -r /data/postgres")

    @contextlib.contextmanager
    def servers(self, rig, eased):
        rig.guests[2].limit_disk(12 if eased else 6)
        yield [[], [self.primary], [self.standby]]

    def load(self, rig, seconds):
        return rig.guests[0], [postgres_program("pgbench"), "-h", address_of(1), "-U", "postgres",
                               "-n", "-c", CALLERS, "-T", seconds, "-f", "/tmp/order.sql",
                               "postgres"]

    def figures(self, output):
        return rate_after("tps =", output)


CASES = [SlowQuery(), RedisDisk(), Standby()]
