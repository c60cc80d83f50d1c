"""The lab's shop under load, for tests that need a busy server in each language."""
import contextlib

from lab import servers
from lab.real_programs import PROGRAMS
from lab.real_web import free_port
from lab.runtimes_market import LockCall

PROGRAM_OF = {"go": "go", "java": "java", "python": "python3", "node": "node"}


@contextlib.contextmanager
def under_load(folder, command, port, connections=8):
    client = ["wrk", "--threads=1", f"--connections={connections}", "--duration=10h",
              "--timeout=1m", f"http://127.0.0.1:{port}/"]
    with servers.serving(folder, command, servers.listening(port)) as pid:
        servers.output_of("ab", "-q", "-l", "-k", "-n", 3, f"http://127.0.0.1:{port}/")
        with servers.running(client, folder / "client.log"):
            yield pid


@contextlib.contextmanager
def busy_market(language, runtime, folder, mode, eased=False, connections=8):
    """Yields its pid."""
    case, port = LockCall(language, "system", runtime), free_port()
    case.folder, case.mode = folder, mode
    case.build()
    with (case.backend() as url,
          under_load(folder, case.market(port, eased, url), port, connections) as pid):
        yield pid


def busy_pool(node, folder):
    """A Node.js server whose jobs queue for libuv's pool."""
    port = free_port()
    command = ["env", "UV_THREADPOOL_SIZE=1", node, PROGRAMS / "passwords.js", port]
    return under_load(folder, command, port)
