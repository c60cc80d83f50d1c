"""What a release wrote must be read, whole, by every later one."""
import json

import pytest

from product import ROOT, whywait
from released import all_members, contents_of, inputs_in

VERSIONS = sorted(ROOT.glob("fixtures/v[0-9]*"))
CONTENTS = {version / name: contents for version in VERSIONS
            for name, contents in json.loads((version / "contents.json").read_text()).items()}


def name_of(path):
    return str(path.relative_to(ROOT / "fixtures"))


@pytest.mark.parametrize("path", CONTENTS, ids=name_of)
def test_a_file_holds_what_it_held(path):
    assert contents_of(path) == CONTENTS[path]


def test_every_frozen_file_is_checked():
    assert [path for version in VERSIONS for path in inputs_in(version)] == list(CONTENTS)


@pytest.mark.parametrize("path", [path for path in CONTENTS if path.is_dir()], ids=name_of)
def test_a_recording_can_be_scrubbed_and_loses_no_event(tmp_path, path):
    whywait("convert", path, "--scrub", "-o", tmp_path / "out")
    scrubbed = contents_of(tmp_path / "out")
    for key in "recording", "totals", "events", "moments_sha256", "threads":
        assert scrubbed[key] == CONTENTS[path][key]


@pytest.mark.parametrize("version", VERSIONS, ids=name_of)
def test_no_member_of_the_json_is_gone(version):
    assert set((version / "members.txt").read_text().split()) - all_members(version) == set()
