"""Another tool's trace does not list the kernel's threads. What they do outweighs their names."""
import pytest

from product import Report
from story import Story


def is_taken_for_a_program(story, name):
    """With no target, the kernel's threads are left out of the answer."""
    for ms in range(10, 200, 10):
        story.wait(ms + 2, ms + 10, "client", name)
    report = Report(story.end(200))
    return name in {report.name(vertex) for finding in report.findings
                    for vertex in finding["flow"]}


def test_a_name_decides_where_nothing_else_does():
    assert is_taken_for_a_program(Story("client", "server"), "server")
    assert not is_taken_for_a_program(Story("client", "rcu_x"), "rcu_x")


def test_a_thread_of_a_process_is_not_the_kernels():
    assert is_taken_for_a_program(Story("client", "rcu_x", pid=100), "rcu_x")


@pytest.mark.parametrize("creator, name, is_program", [(101, "rcu_x", True), (2, "md0", False)])
def test_only_kthreadd_makes_kernel_threads(creator, name, is_program):
    story = Story("client")
    story.add("maker")
    story.tids["maker"] = creator
    story.add(name)
    story.log(1, "maker", f"task_newtask: pid={story.tids[name]} comm={name} clone_flags=0 "
                          "oom_score_adj=0", cpu=0)
    story.run(1, name)
    assert is_taken_for_a_program(story, name) == is_program


def test_a_thread_that_runs_a_program_is_not_the_kernels():
    story = Story("client", "rcu_x")
    story.log(1, "rcu_x", "sched_process_exec: filename=/bin/rcu_x pid=101 old_pid=101")
    assert is_taken_for_a_program(story, "rcu_x")


def test_a_program_that_takes_a_kernel_threads_name_stays_a_program():
    story = Story("client", "server")
    story.log(1, "server", "task_rename: pid=101 oldcomm=server newcomm=rcu_x oom_score_adj=0")
    story.tids["rcu_x"], story.pids["rcu_x"] = 101, None
    assert is_taken_for_a_program(story, "rcu_x")


def test_a_program_called_ksoftirqd_is_woken_by_its_waker():
    story = Story("client")
    story.create(1, "client", "ksoftirqd/x")
    story.wait(2, 10, "ksoftirqd/x", "client")
    assert Report(story.end(20)).wakers("ksoftirqd/x") == {"client"}
