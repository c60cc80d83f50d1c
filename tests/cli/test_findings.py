"""Flows, the critical path, verdicts and the scope."""
from pytest import approx

from product import Report, whywait
from story import Story, pipeline


def test_the_papers_example():
    story = Story("A", "B")
    for ms in range(0, 200, 10):
        story.request(ms + 5, ms + 10, "B")
        story.wait(ms + 2, ms + 10, "A", "B")
    report = Report(story)
    assert report.knot == {"B", "8:0"}
    assert [report.ends(wait) for wait in report.first["waits"]] == [("B", "8:0"), ("8:0", "B")]
    assert report.share("B", "cpu", None) == approx(0.5, abs=0.03)
    assert report.share("B", "disk", "8:0") == approx(0.5, abs=0.03)


def test_the_example_in_the_manual():
    def report(parsing_ms):
        story = Story("parser", "writer")
        for ms in range(0, 1000, 10):
            story.request(ms + 4, ms + 10, "writer")
            story.wait(ms + parsing_ms, ms + 10, "parser", "writer")
        return Report(story)
    quick, slow = report(2).first["limits"][0], report(9).first["limits"][0]
    assert (quick["resource"], quick["share"]) == ("disk", approx(0.6, abs=0.01))
    assert (quick["gain"], slow["gain"]) == (approx(1.43, abs=0.01), approx(1.11, abs=0.01))
    assert "the next wall is parser" in " ".join(report(9).text.split())


def test_a_kernel_thread_that_shares_the_disk_does_not_capture_the_knot():
    story = Story("B", "kworker/u4:1", "rcu_preempt")
    for ms in range(0, 200, 10):
        story.request(ms + 5, ms + 10, "B")
        story.request(ms + 1, ms + 1.1, "kworker/u4:1", sectors=16)
        story.wait(ms + 1.2, ms + 9, "kworker/u4:1", "rcu_preempt")
    assert Report(story, "--comm", "B").knot == {"B", "8:0"}


def test_threads_that_take_turns_to_feed_a_busy_one_are_limited_by_it():
    story = Story("feeder-1", "feeder-2", "packer")
    for ms in range(0, 400, 10):
        first, second = ("feeder-1", "feeder-2")[::1 if ms % 20 else -1]
        story.wait(ms + 0.5, ms + 9.5, first, "packer")
        story.wait(ms + 0.2, ms + 10, second, first)
    report = Report(story)
    assert report.verdict == "limited" and report.top == ("packer", "cpu", None), report


def test_a_housekeeper_that_takes_the_hot_lock_does_not_capture_the_path():
    story = Story("fast", "slow", "housekeeper")
    for ms in range(0, 1000, 10):
        story.wait(ms + 2, ms + 10, "fast", "slow")
    for ms in range(0, 1000, 200):
        story.sleep(ms + 0.5, ms + 193, "housekeeper")
        story.wait(ms + 191, ms + 195, "slow", "housekeeper")
    report = Report(story)
    assert report.knot == {"slow"} and report.share("slow", "cpu", None) > 0.95, report


def test_a_hog_ranks_below_a_flow_unless_it_is_the_focus():
    story = pipeline("hog")
    assert [report.top[0] for report in (Report(story), Report(story, "--focus", "hog"))] == \
        ["slow", "hog"]
    assert len(Report(story).findings) == 2 and "--focus" in Report(story).text


def test_an_orderly_shutdown_does_not_put_the_idle_on_the_path():
    story = pipeline("main", "idle", "housekeeper")
    story.sleep(0.1, 200, "main")
    story.wait(0.1, 200.1, "idle", "main")
    for ms in range(0, 300, 50):
        story.sleep(ms + 0.2, ms + 50, "housekeeper")
    story.block(201, "fast", "X")
    story.block(201, "slow", "X")
    story.block(201, "idle", "X")
    story.wait(200.2, 300.1, "main", "housekeeper")
    report = Report(story.end(301))
    assert len(report.findings) == 1 and report.share("slow", "cpu", None) > 0.98, report


def test_a_shell_strings_its_commands_into_one_flow():
    story = Story("sh")
    for name, start, end in ("short", 1, 40), ("long", 41, 200):
        story.create(start, "sh", name)
        story.wait(start, end, "sh", name)
        story.block(end, name, "Z")
    report = Report(story)
    assert [finding["phase"] for finding in report.findings] == [2, 1], report
    assert report.top == ("long", "cpu", None), report
    assert report.first["limits"][0]["gain"] == approx(1 / 0.6, abs=0.03), report


def test_timed_retries_are_one_wait_for_whoever_ends_them():
    story = Story("poller", "worker")
    for start in range(0, 500, 100):
        for ms in range(start, start + 90, 10):
            story.sleep(ms + 0.05, ms + 10, "poller")
        story.wait(start + 90.05, start + 95, "poller", "worker")
        story.log(start + 96, "poller", "sched_waking: comm=worker pid=101 prio=1 target_cpu=0")
    report = Report(story, "--comm", "poller")
    assert report.top == ("worker", "cpu", None), report
    assert report.edges["poller", "timer"]["count"] == 45, "the graph itself stays exact"


def test_timeouts_are_no_wait_for_whoever_ends_a_page_fault_after_them():
    story = Story("acceptor", "stranger")
    for start in range(0, 500, 100):
        for ms in range(start, start + 90, 10):
            story.sleep(ms + 0.05, ms + 10, "acceptor")
        story.block(start + 90.05, "acceptor", "D")
        story.waking(start + 91, "stranger", "acceptor")
        story.run(start + 91, "acceptor")
    report = Report(story, "--comm", "acceptor")
    assert report.top == ("acceptor", "timer", None), report


def test_a_kernel_threads_disk_wait_is_the_waiters():
    story = Story("app", "jbd2/sda-8")
    for ms in range(0, 200, 10):
        story.wait(ms, ms + 4, "jbd2/sda-8", "app")
        story.request(ms + 4, ms + 10, "jbd2/sda-8")
        story.wait(ms + 4, ms + 10, "app", "jbd2/sda-8")
    story.block(200, "jbd2/sda-8")
    report = Report(story.end(201))
    assert report.top == ("app", "disk", "8:0") and "jbd2/sda-8" in report.knot, report


def preempted_by(rival):
    story = Story("app", "peer")
    story.add("rival")
    story.wait(1, 2, "peer", "app")
    story.block(3, "peer")
    for ms in range(0, 200, 10):
        story.switch(ms + 3, "app", "R+", rival, cpu=1)
        story.switch(ms + 10, rival, "R+", "app", cpu=1)
    return Report(story.end(201), "--comm", "app")


def test_runnable_time_goes_to_whoever_held_the_cpu():
    assert preempted_by("rival").share("app", "runqueue", "rival") == approx(0.7, abs=0.01)


def test_runnable_time_beside_an_idle_cpu_is_a_quota():
    assert preempted_by(None).top == ("app", "throttled", None)


def test_one_long_wait_for_a_sleeping_server_is_followed():
    story = Story("client", "server")
    story.sleep(0, 0.5, "server")
    story.sleep(1, 500, "server")
    story.wait(1, 501, "client", "server")
    report = Report(story.end(502), "--comm", "client")
    assert report.top == ("server", "timer", None) and "server" in report.in_scope, report


def test_the_scope_grows_to_what_it_waits_for_and_leaves_the_edges_alone():
    story = pipeline("other")
    assert Report(story, "--comm", "fa*").in_scope == {"fast", "slow"}
    assert Report(story, "-p", "101").in_scope == {"slow"}
    assert Report(story, "-p", "101", "--comm", "other").in_scope == {"slow", "other"}
    assert Report(story, "-p", "101").json["edges"] == Report(story).json["edges"]


def test_excluding_wins_and_leads_outside():
    report = Report(pipeline(), "--comm", "*", "--exclude", "slow")
    assert report.verdict == "outside" and report.in_scope == {"fast"}
    assert "client" in report.first["summary"] and "backend" in report.first["summary"]


def test_a_window_clips_waits():
    report = Report(pipeline(), "--from", "0.005", "--to", "0.025")
    edge = report.edges["fast", "slow"]
    assert (edge["count"], edge["wait_s"]) == (3, approx(0.016))
    assert report.recording["duration_s"] == approx(0.2)
    assert 0.005 <= report.first["from_s"] < report.first["to_s"] <= 0.025


def test_a_scope_that_matches_nothing_is_an_error():
    for option in ("-p", "7"), ("--comm", "nobody"), ("--focus", "nobody"), ("--from", "9"):
        errors = whywait("report", "-", *option, input=str(pipeline()), status=1).stderr
        assert option[1] in errors and "hint:" in errors


def undecided(story):
    report = Report(story)
    assert report.verdict == "undecided" and not report.first["limits"] and report.first["advice"]
    return report.first["summary"]


def test_too_few_events_decide_nothing():
    story = Story("a", "b")
    story.wait(1, 100, "a", "b")
    assert "Too few" in undecided(story)


def test_a_trace_without_wake_ups_decides_nothing():
    story = pipeline()
    story.lines = [line for line in story.lines if "sched_waking" not in line[1]]
    assert "no wake-ups" in undecided(story)


def test_a_trace_that_lost_most_of_its_events_decides_nothing():
    story = pipeline()
    story.lines.append((100, "CPU:1 [LOST 90000 EVENTS]"))
    assert "lost" in undecided(story)


def test_a_victim_that_waits_at_one_remove_is_named():
    story = Story("front", "middle", "back")
    for ms in range(0, 200, 10):
        story.wait(ms + 1, ms + 9, "middle", "back")
        story.wait(ms + 0.5, ms + 10, "front", "middle")
    assert "front and middle are only waiting" in Report(story).first["summary"]
