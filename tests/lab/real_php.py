"""PHP's process manager behind nginx."""
import contextlib
import textwrap
from pathlib import Path

from lab import servers
from lab.case import Judgement, Unavailable, fixes_of, leading_fix
from lab.real_programs import PROGRAMS
from lab.real_settings import Twins
from lab.real_web import free_port, nginx
from lab.real_workers import FixOfFirst


def php_fpm():
    """Debian puts the version in its name."""
    found = sorted(Path("/usr/sbin").glob("php-fpm*"))
    if not found:
        raise Unavailable("php-fpm is not installed")
    return found[-1]


class Php(Twins):
    needs = ("/usr/sbin/nginx",)
    culprits = ("php-fpm*",)
    clients = 16
    POOL = """
        [global]
        error_log = {folder}/php.log
        [www]
        listen = 127.0.0.1:{backend}
        pm = static
        pm.max_children = {children}
    """
    SITE = """
        server {{ listen 127.0.0.1:{port}; location / {{
            fastcgi_param REQUEST_METHOD $request_method;
            fastcgi_param SCRIPT_FILENAME {folder}/index.php;
            fastcgi_pass 127.0.0.1:{backend};
        }} }}
    """

    @contextlib.contextmanager
    def site(self, folder, port, children, code, *options):
        values = {"folder": folder, "port": port, "backend": free_port(), "children": children}
        (folder / "pool").write_text(textwrap.dedent(self.POOL).format(**values))
        (folder / "index.php").write_text(f"<?php {code}")
        servers.nginx_settings(folder, self.SITE.format(**values))
        command = [php_fpm(), "--nodaemonize", "--no-php-ini", "--fpm-config", folder / "pool",
                   *options]
        with (servers.serving(folder, command, servers.listening(values["backend"]),
                              **servers.hand_to_nobody(folder)) as pid,
              nginx(folder, self.ab(port=port))):
            yield pid


class PhpSession(FixOfFirst, Php):
    name = "php-session"
    truth = "8 children share one PHP session, whose file stays locked across a 10 ms call"
    needs = (*Php.needs, "node")
    kind = "narrow_lock"
    wrk_options = ("--header", "Cookie: PHPSESSID=shared")
    CODE = """
        session_save_path(__DIR__);
        session_start();
        $_SESSION["seen"] = time();
        {unlock}
        echo file_get_contents("http://127.0.0.1:{api}/");
    """

    @contextlib.contextmanager
    def twin(self, folder, port, eased):
        api = free_port()
        code = self.CODE.format(api=api, unlock="session_write_close();" * eased)
        with (self.serving(folder, api, "node", PROGRAMS / "distant.js", api),
              self.site(folder, port, 8, code) as pid):
            yield pid

    def judge(self, report):
        return Judgement(super().judge(report).right
                         and leading_fix(report)["cause"] == "lock.file")


class PhpFewChildren(FixOfFirst, Php):
    name = "php-few-children"
    truth = "pm.max_children is 5, and each child waits for a 20 ms call to a server with room"
    needs = (*Php.needs, "node")
    clients = workers = 32

    @contextlib.contextmanager
    def twin(self, folder, port, eased):
        api = free_port()
        code = f'echo file_get_contents("http://127.0.0.1:{api}/");'
        with (self.serving(folder, api, "node", PROGRAMS / "distant.js", api, 20),
              self.site(folder, port, self.workers if eased else 5, code) as pid):
            yield pid


class PhpFullCpus(Php):
    """The switch adds children, and must gain nothing."""

    name = "php-full-cpus"
    truth = "no more workers: PHP's children hash passwords, and fill the CPUs"
    resource = "cpu"
    clients = 16 * servers.CPUS

    def twin(self, folder, port, eased):
        return self.site(folder, port, (8 if eased else 2) * servers.CPUS,
                         'echo password_hash("secret", PASSWORD_BCRYPT, ["cost" => 6]);')

    def judge(self, report):
        right, limit = super().judge(report)
        return Judgement(right and not fixes_of(report, "more_workers"), limit)


class PhpOpcache(Php):
    name = "php-opcache"
    truth = "OPcache is off, so PHP compiles the 60 files of a framework for each request"
    resource = "cpu"
    METHOD = """
        function format{0}(array $values) {{
            $lines = [];
            foreach ($values as $key => $value)
                $lines[] = $value > {0} ? sprintf("%s-%d", $key, $value) : strtoupper("x$value");
            return $lines;
        }}
    """
    CODE = """
        spl_autoload_register(fn($name) => require __DIR__ . "/../$name.php");
        for ($part = 0; $part < 60; $part++)
            $page[] = (new ("Part$part"))->format3(range(1, 20));
        echo json_encode($page);
    """

    def build(self):
        methods = "".join(map(self.METHOD.format, range(25)))
        for part in range(60):
            (self.folder / f"Part{part}.php").write_text(f"<?php class Part{part} {{{methods}}}")

    def twin(self, folder, port, eased):
        # By default it keeps no file that is younger than 2 s.
        return self.site(folder, port, 4, self.CODE, "-d", "zend_extension=opcache",
                         "-d", f"opcache.enable={int(eased)}",
                         "-d", "opcache.file_update_protection=0")

    def judge(self, report):
        right, limit = super().judge(report)
        return Judgement(right and "compile" in (report.first["advice"] or ""), limit)


CASES = [PhpSession(), PhpFewChildren(), PhpFullCpus(), PhpOpcache()]
