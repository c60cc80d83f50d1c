"""The known answers of the workloads. They hold live and in a guest alike."""


def spares_the_decoys(report):
    decoys = {"housekeeper", "idle-*"}
    assert decoys <= {vertex["name"] for vertex in report.vertices.values()}
    for finding in report.findings:
        assert not decoys & {report.name(vertex) for vertex in finding["knot"]}, report
        for limit in finding["limits"]:
            assert report.name(limit["vertex"]) not in decoys, report


def paper(report):
    [disk] = [report.vertices[v] for v in report.first["knot"]
              if report.vertices[v]["kind"] == "disk"]
    assert ":" not in disk["name"], "the disk has its name, not its numbers"
    # On a journalling file system the journal's thread is in the knot too.
    assert {name for name in report.knot if not name.startswith(("jbd2/", "kworker/"))} == \
        {"B", disk["name"]}, report
    assert report.thread("A")["blocked_s"] > report.thread("B")["blocked_s"]
    assert report.verdict == "limited" and report.top[0] == "B", report
    assert report.share("B", "disk", disk["name"]) > 0.05, report


def pipeline(report):
    assert report.verdict == "limited" and report.top == ("compress", "cpu", None), report
    assert "compress" in report.knot, report


def mutex(report):
    assert report.verdict == "serialised" and report.knot == {"worker-*"}, report
    assert report.ends(report.first["waits"][0]) == ("worker-*", "worker-*"), report
    assert report.top == ("worker-*", "timer", None), report


def loopback(report):
    assert report.verdict == "limited" and report.top == ("server", "cpu", None), report
    assert "lo" not in report.wakers("client") | report.wakers("server"), report


def spares_the_bystander(report):
    """Threads that are starting up may really wait for it once or twice, for the address space."""
    assert report.edges.get(("reader-*", "bystander"), {"count": 0})["count"] < 10


def slow_disk(report):
    assert report.top == ("reader-*", "disk", "nvme0n1") and "nvme0n1" in report.knot, report
    assert "nvme0n1 is saturated" in report.first["summary"]
    spares_the_bystander(report)
    disk = report.vertex("nvme0n1")
    assert 130 < disk["operations"] / disk["busy_s"] < 180 and disk["queue_depth"] > 3


def slow_link(report):
    assert report.verdict == "limited" and report.top[1:] == ("network", "slow0"), report
    assert "slow0" in report.knot and "slow0 is saturated" in report.first["summary"], report


CHECKS = {"paper": paper, "pipeline": pipeline, "mutex": mutex, "loopback": loopback,
          "slow-disk": slow_disk, "slow-link": slow_link}


def check(case, report):
    CHECKS[case](report)
    spares_the_decoys(report)
