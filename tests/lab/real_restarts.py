"""A server that loses its time in replacing its workers."""
from lab.real_batches import CauseOfFix
from lab.real_programs import PROGRAMS
from lab.real_settings import Twins


class UwsgiRecycle(CauseOfFix, Twins):
    name = "uwsgi-recycle"
    truth = "uWSGI's workers exit after 50 requests, and the master is slow to start new ones"
    needs = ("uwsgi",)
    cause = "process.restart"
    clients = 16
    # The master looks once a second and backs off for another, so restarts are 2 s apart.
    seconds = recorded_seconds = 3

    def twin(self, folder, port, eased):
        return self.serving(folder, port, "uwsgi", "--plugin=python3", "--master", "--processes=4",
                            "--lazy-apps", f"--max-requests={10 ** 6 if eased else 50}",
                            "--min-worker-lifetime=0", "--die-on-term", "--worker-reload-mercy=2",
                            "--reload-mercy=2", "--forkbomb-delay=1", "--disable-logging",
                            f"--http-socket=127.0.0.1:{port}", f"--wsgi-file={PROGRAMS}/listing.py")

    def client(self, seconds, eased=False):
        """uWSGI closes each connection without saying so, which wrk takes for an error."""
        return self.ab("-c", self.clients, "-t", seconds, "-n", 10 ** 6, port=self.ports[eased])


CASES = [UwsgiRecycle()]
