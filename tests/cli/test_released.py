"""What a release wrote must be read, whole, by every later one."""
import json

import pytest

from product import ROOT, whywait
from released import all_members, contents_of, inputs_in

V1 = ROOT / "fixtures/v1"
CONTENTS = json.loads((V1 / "contents.json").read_text())


@pytest.mark.parametrize("name", CONTENTS)
def test_a_file_of_version_1_holds_what_it_held(name):
    assert contents_of(V1 / name) == CONTENTS[name]


def test_every_frozen_file_is_checked():
    assert [path.name for path in inputs_in(V1)] == list(CONTENTS)


@pytest.mark.parametrize("name", [name for name in CONTENTS if (V1 / name).is_dir()])
def test_a_recording_of_version_1_can_be_scrubbed_and_loses_no_event(tmp_path, name):
    whywait("convert", V1 / name, "--scrub", "-o", tmp_path / "out")
    scrubbed = contents_of(tmp_path / "out")
    for key in "recording", "totals", "events", "moments_sha256", "threads":
        assert scrubbed[key] == CONTENTS[name][key]


def test_no_member_of_the_json_is_gone():
    assert set((V1 / "members.txt").read_text().split()) - all_members(V1) == set()
