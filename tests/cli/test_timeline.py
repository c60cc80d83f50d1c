"""States, identities and wakers."""
from pytest import approx, mark

from product import Report
from story import HARDIRQ, SOFTIRQ, Story, pipeline


def ms(thread):
    return tuple(round(1000 * thread[f"{state}_s"], 3)
                 for state in ("running", "runnable", "blocked", "unknown"))


def test_the_kernels_own_text_is_read():
    report = Report("""\
# tracer: nop
     <idle>-0  [000] d..2. 7.000000: sched_switch: prev_comm=swapper/0 prev_pid=0 prev_prio=120 \
prev_state=R ==> next_comm=my app next_pid=41 next_prio=120
     my app-41 [000] d..2. 7.010000: sched_switch: prev_comm=my app prev_pid=41 prev_prio=120 \
prev_state=S ==> next_comm=db next_pid=42 next_prio=120
         db-42 [000] d..3. 7.040000: sched_waking: comm=my app pid=41 prio=120 target_cpu=000
         db-42 [000] d..2. 7.045000: sched_switch: prev_comm=db prev_pid=42 prev_prio=120 \
prev_state=R+ ==> next_comm=my app next_pid=41 next_prio=120
""")
    assert ms(report.thread("my app")) == (10, 5, 30, 0)
    assert report.thread("db")["pid"] is None
    assert report.edges["my app", "db"]["wait_s"] == approx(0.030)


def test_a_waking_logged_before_the_switch_out_ends_that_wait():
    story = Story("a", "b")
    story.waking(10, "b", "a")
    story.block(11, "a")
    story.run(15, "a")
    report = Report(story.end(20))
    assert ms(report.thread("a")) == (16, 4, 0, 0)
    assert (report.edges["a", "b"]["count"], report.edges["a", "b"]["wait_s"]) == (1, 0)


def test_a_waking_that_called_a_sleep_off_does_not_end_the_next():
    story = Story("a", "b", "c")
    story.waking(5, "b", "a")
    story.wait(10, 30, "a", "c")
    report = Report(story)
    assert report.wakers("a") == {"c"} and report.edges["a", "c"]["wait_s"] == approx(0.020)


def test_waking_oneself_or_a_preempted_thread_is_no_wait():
    story = Story("a", "b")
    story.waking(1, "a", "a")
    story.block(5, "a", "R+")
    story.waking(7, "b", "a")
    story.run(9, "a")
    report = Report(story.end(10))
    assert ms(report.thread("a")) == (6, 4, 0, 0) and not report.edges


def test_the_waker_never_comes_from_sched_wakeup():
    story = Story("a", "b", "c")
    story.block(1, "a")
    story.waking(5, "b", "a")
    story.log(6, "c", "sched_wakeup: comm=a pid=100 prio=120 target_cpu=001")
    story.run(7, "a")
    assert Report(story).wakers("a") == {"b"}


def test_a_migration_keeps_one_life():
    story = Story("a")
    story.block(10, "a", "R+")
    story.switch(12, None, "R", "a", cpu=5)
    story.switch(20, "a", "S", None, cpu=5)
    assert ms(Report(story.end(30)).thread("a")) == (18, 2, 10, 0)


def test_arriving_on_one_cpu_before_leaving_another_is_no_wait():
    story = Story("a")
    story.switch(10, None, "R", "a", cpu=5)
    story.block(10.001, "a", "R+")
    assert ms(Report(story.end(30)).thread("a")) == (30, 0, 0, 0)


def test_a_reused_tid_is_a_new_life():
    story = Story("parent", "first")
    story.block(10, "first", "X")
    story.tids["second"], story.pids["second"] = story.tids["first"], None
    story.log(50, "parent", "task_newtask: pid=101 comm=parent clone_flags=0 oom_score_adj=0")
    story.run(52, "second")
    story.block(60, "second")
    report = Report(story.end(70))
    assert ms(report.thread("first")) == (10, 0, 0, 0)
    assert ms(report.thread("second")) == (8, 2, 10, 0)
    assert report.thread("first")["tid"] == report.thread("second")["tid"]


def test_a_thread_that_calls_exec_keeps_its_life_under_the_leaders_tid():
    story = Story("leader", "helper", pid=100)
    story.log(4, "leader", "sched_process_exit: comm=leader pid=100 prio=120")
    story.block(5, "leader", "Z")
    story.tids["new"], story.pids["new"] = 100, 100
    story.log(6, "new", "sched_process_exec: filename=/bin/new pid=100 old_pid=101", cpu=2)
    story.switch(10, "new", "S", None, cpu=2)
    report = Report(story.end(20))
    assert ms(report.thread("new")) == (10, 0, 10, 0) and not report.threads("helper")


def test_waits_open_at_either_end_are_kept_and_marked():
    story = Story("b")
    story.add("a")
    story.waking(10, "b", "a")
    story.run(10, "a")
    story.block(15, "a")
    report = Report(story.end(40))
    assert ms(report.thread("a")) == (5, 0, 35, 0)
    assert report.edges["a", "b"]["open"] == report.edges["a", "unknown"]["open"] == 1


def test_lost_events_make_unknown_time_rather_than_a_long_wait():
    story = Story("a", "b")
    story.block(10, "a")
    story.log(20, "b", "cpu_frequency: state=1")
    story.lines.append((90, "CPU:2 [LOST 3 EVENTS]"))
    story.wait(90, 100, "b", None)
    story.waking(100, "b", "a")
    report = Report(story)
    assert ms(report.thread("a")) == (10, 0, 20, 70)
    assert report.recording["events"]["lost"] == 3 and "lost_events" in report.warnings


def test_an_interrupt_is_never_credited_to_the_thread_that_it_landed_on():
    story = Story("a", "hog")
    story.sleep(1, 10, "a", landed_on="hog")
    story.request(11, 20, "a", landed_on="hog")
    story.block(21, "a")
    story.log(30, "hog", "irq_handler_entry: irq=4 name=ttyS0", HARDIRQ)
    story.waking(30, "hog", "a", HARDIRQ)
    report = Report(story)
    assert report.wakers("a") == {"timer", "8:0", "ttyS0"}
    assert [report.vertex(name)["kind"] for name in ("timer", "8:0", "ttyS0")] == \
        ["timer", "disk", "interrupt"]


def test_a_completion_explains_only_wakings_in_the_same_interrupt():
    story = Story("a", "b")
    story.block(1, "b")
    story.request(2, 10, "a")
    story.waking(11, None, "b", HARDIRQ)
    assert Report(story).wakers("b") == {"interrupt"}


def deliver(story, ms, current, packet, interface, name):
    story.log(ms, current, "softirq_entry: vec=3 [action=NET_RX]", SOFTIRQ)
    story.log(ms, current, f"netif_receive_skb: dev={interface} skbaddr={packet} len=60", SOFTIRQ)
    story.waking(ms, current, name, SOFTIRQ)
    story.log(ms, current, "softirq_exit: vec=3 [action=NET_RX]", SOFTIRQ)


def test_loopback_is_credited_to_the_sender_wherever_it_is_delivered():
    story = Story("sender", "receiver", "ksoftirqd/3")
    story.block(1, "receiver")
    story.log(9, "sender", "netif_rx: dev=lo skbaddr=00000000aa01 len=60")
    deliver(story, 10, "ksoftirqd/3", "00000000aa01", "lo", "receiver")
    assert Report(story).wakers("receiver") == {"sender"}


def test_a_packet_from_the_wire_is_credited_to_its_interface():
    story = Story("sender", "receiver")
    story.block(1, "receiver")
    story.log(9, "sender", "netif_rx: dev=lo skbaddr=00000000aa01 len=60")
    deliver(story, 10, "sender", "00000000bb02", "eth0", "receiver")
    assert Report(story).wakers("receiver") == {"eth0"}


@mark.parametrize("server", ["ksoftirqd/0", "ktimers/0"])
def test_a_softirq_thread_does_not_wait_for_whoever_was_interrupted(server):
    story = pipeline(server)
    story.wait(1, 51, server, "slow")
    assert Report(story, "--all").wakers(server) == {"softirq"}
