"""The table of causes, from traces without stacks, and the rules' files."""
import json
import re

import pytest
from pytest import approx

from product import whywait
from story import Story

THREAD, DISK, TIMER, CPU = (f"waiting for {what}"
                            for what in ("another thread", "a disk", "a timer", "a CPU"))


def text(story, *options):
    return whywait("latency", "-", *options, input=str(story)).stdout


def table(story, *options):
    return json.loads(text(story, "--format", "json", *options))


def rows(holder):
    return {row["cause"]: row for row in holder["causes"]}


def figures(row):
    return row["count"], *(round(1000 * row[key], 3) for key in ("max_s", "avg_s", "total_s"))


def server():
    story = Story("app", "db", "cache")
    story.wait(10, 20, "app", "db")
    story.wait(30, 50, "app", "db")
    story.wait(60, 70, "app", "cache")
    story.wait(70, 74, "db", "cache")
    story.request(80, 105, "db")
    story.sleep(110, 190, "cache")
    return story.end(200)


def test_waits_add_up_for_the_system_and_for_each_process():
    result = table(server())
    assert result["schema"] == 1
    assert {cause: figures(row) for cause, row in rows(result).items()} == {
        THREAD: (4, 20, 11, 44), DISK: (1, 25, 25, 25), TIMER: (1, 80, 80, 80)}
    assert [(one["pid"], one["name"]) for one in result["processes"]] == [
        (100, "app"), (101, "db"), (102, "cache")]
    app = rows(result["processes"][0])[THREAD]
    assert figures(app) == (3, 20, 13.333, 40)
    assert app["waited_for"] == [{"label": "db", "share": 0.75}, {"label": "cache", "share": 0.25}]
    assert "db 75%, cache 25%" in text(server())


def test_the_threads_of_a_process_count_together():
    story = Story("main", "worker", pid=100)
    story.wait(10, 20, "main", "worker")
    story.wait(30, 60, "worker", "main")
    [process] = table(story.end(100))["processes"]
    assert (process["pid"], process["name"]) == (100, "main")
    assert figures(rows(process)[THREAD]) == (2, 30, 20, 40)


@pytest.mark.parametrize("order, first, process", [
    ("total", THREAD, "app"), ("count", THREAD, "app"), ("max", DISK, "db"), ("avg", DISK, "db")])
def test_idling_is_last_in_every_order(order, first, process):
    result = table(server(), "--sort", order)
    assert result["causes"][0]["cause"] == first
    assert result["processes"][0]["name"] == process
    assert [row["idle"] for row in result["causes"]] == [False, False, True]
    shown = text(server(), "--sort", order)
    assert shown.index(first) < shown.index("Idling") < shown.index(TIMER)


def test_the_scope_leaves_others_out():
    story = Story("a", "b", "c", "d")
    story.wait(10, 20, "a", "b")
    story.wait(10, 50, "c", "d")
    assert figures(rows(table(story.end(100), "--comm", "a"))[THREAD]) == (1, 10, 10, 10)


def test_waiting_for_a_cpu_names_who_had_it():
    story = Story("victim")
    story.add("hog")
    story.switch(10, "victim", "R+", "hog", 1)
    story.switch(40, "hog", "S", "victim", 1)
    [victim] = [one for one in table(story.end(50))["processes"] if one["name"] == "victim"]
    assert figures(rows(victim)[CPU]) == (1, 30, 30, 30)
    assert rows(victim)[CPU]["waited_for"] == [{"label": "hog", "share": 1}]


def test_a_wait_without_an_end_is_marked():
    story = Story("a", "b")
    story.wait(10, 20, "a", "b")
    story.block(30, "a")
    result = rows(table(story.end(100)))
    assert (result["unknown"]["open"], result["unknown"]["max_is_open"]) == (1, True)
    assert (result[THREAD]["open"], result[THREAD]["max_is_open"]) == (0, False)
    assert ">70 ms" in text(story) and ">10 ms" not in text(story)


@pytest.mark.parametrize("window", [("--from", 0.035), ("--to", 0.045)])
def test_a_wait_that_the_window_cuts_is_marked(window):
    row = rows(table(server(), *window))[THREAD]
    assert row["max_s"] == approx(0.015)
    assert row["max_is_open"] and row["open"] == 1


def test_it_says_that_stacks_are_missing():
    result = table(server())
    assert (result["has_stacks"], result["sampled"], result["inferred"]) == (False, 0, 0)
    assert "causes_without_stacks" in [warning["code"] for warning in result["warnings"]]
    assert "Warning: without stacks" in text(server())


def test_nothing_to_list_is_said():
    assert "No thread in the scope was seen to wait" in text(Story("a").end(10))


def test_the_text_is_printable_and_fits():
    names = [f"{letter}\x1b\x1b\x1b\x1b\x1b\x1b\x1b\x1b[2J" for letter in "abcdefghijkl"]
    story = Story(*names)
    for number, name in enumerate(names):
        story.wait(10 * number + 1, 10 * number + 9, name, names[number - 1])
    shown = text(story.end(200))
    assert "\x1b" not in shown
    assert max(map(len, shown.splitlines())) <= 100
    assert "10 of 12 processes" in shown


def test_the_built_in_rules_can_be_read_back(tmp_path):
    rules = tmp_path / "rules"
    rules.write_text(whywait("latency", "--list-causes").stdout)
    assert "cause fsync\n" in rules.read_text()
    assert table(server(), "--causes", rules) == table(server())


@pytest.mark.parametrize("rules, words", [
    ("kernel x", ":1: 'kernel' comes before any cause"),
    ("# note\n\ncause", ":3: 'cause' needs the words"),
    ("cause x\n user # y", ":2: 'user' needs a pattern"),
    ("cause x\n kernal y", ":2: expected cause, idle"),
    ("cause x\n strong", ":2: 'strong' needs"),
    ("cause x\n kernel a/b/c", ":2: 'a/b/c' is not of the form"),
    ("skip", ":1: 'skip' needs a pattern"),
    ("cause x\0y", "' is not a text file"),
])
def test_a_bad_rule_is_named_by_file_and_line(tmp_path, rules, words):
    path = tmp_path / "rules"
    path.write_text(rules)
    assert f"{path}{words}" in whywait("latency", "-", "--causes", path, input="", status=2).stderr


RULES = "# Ours.\ncause our café\n  kernel do_nanosleep\n"


@pytest.mark.parametrize("data", [
    RULES.encode("utf-8-sig"), RULES.encode("utf-16"), RULES.replace("\n", "\r").encode(),
    RULES.replace("\n", "\r\n").encode(), RULES.replace(" ", "\xa0").encode()],
    ids=["BOM", "UTF-16", "CR", "CRLF", "no-break spaces"])
def test_rules_are_read_however_they_were_saved(tmp_path, data):
    story = Story("napper")
    for ms in range(0, 100, 10):
        story.sleep(ms + 1, ms + 10, "napper")
    text = re.sub("prev_state=S.*\n", r"\g<0> => schedule\n => do_nanosleep\n", str(story))
    (tmp_path / "rules").write_bytes(data)
    listed = rows(table(text, "--causes", tmp_path / "rules"))
    assert listed["our café"]["total_s"] == approx(0.09)


def test_bad_options_say_what_is_wrong(tmp_path):
    assert "choose total" in whywait("latency", "--sort", "size", status=2).stderr
    for path, words in (tmp_path / "absent", "No such file"), (tmp_path, "Is a directory"):
        assert words in whywait("latency", "--causes", path, status=1).stderr
