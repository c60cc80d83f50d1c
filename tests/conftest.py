import signal

import pytest

pytest.register_assert_rewrite("answers", "browser", "product", "recorder")

from browser import quiet_page, started_browser  # noqa: E402, F401

# nohup and a shell's background jobs ignore these, and the programs that the tests signal would
# inherit that. A handler is not inherited.
for number in signal.SIGHUP, signal.SIGINT, signal.SIGQUIT:
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)
