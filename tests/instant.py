"""A pytest plugin that shows each failure at once, since a guest may never reach the summary."""


def pytest_runtest_logreport(report):
    if report.failed:
        print(f"\n{report.nodeid}\n{report.longreprtext}", flush=True)
