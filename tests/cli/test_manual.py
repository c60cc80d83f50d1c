"""The man pages have exactly the options of --help, and the manual has no broken link."""
import re

import pytest

from helptext import COMMANDS, options_of
from product import BIN, ROOT

MAN = BIN.parent / "share/man/man1"
PAGES = [ROOT / "README.md", ROOT / "fixtures/README.md", *sorted((ROOT / "docs").glob("*.md"))]


def man_section(page, name):
    found = re.search(rf"^\.SH {name}\n(.*?)(?=^\.SH |\Z)", page.read_text(), re.M | re.S)
    return found[1].replace("\\-", "-") if found else ""


def tags(section):
    """The heads of a section's entries. A mention in the running text does not count."""
    return re.findall(r"^\.T[PQ]\n\.[BIR]+ (.*)", section, re.M)


def documented_options(command):
    main, own = MAN / "whywait.1", MAN / f"whywait-{command}.1"
    text = man_section(own, "OPTIONS") if own.exists() else \
        man_section(main, f"{command.upper()} OPTIONS")
    if re.search(rf"whywait {command}\b.*SCOPE", man_section(main, "SYNOPSIS")):
        text += man_section(main, "SCOPE")
    text += man_section(main, "COMMON OPTIONS")
    return set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", " ".join(tags(text))))


def test_the_man_page_has_exactly_the_commands():
    page = MAN / "whywait.1"
    assert tags(man_section(page, "COMMANDS")) == COMMANDS
    assert re.findall(r"^\\fBwhywait (\w+)", man_section(page, "SYNOPSIS"), re.M) == COMMANDS


@pytest.mark.parametrize("command", COMMANDS)
def test_the_man_pages_have_exactly_the_options(command):
    assert documented_options(command) == set(options_of(command))


def test_every_man_page_is_installed():
    assert {page.name for page in MAN.iterdir()} == {page.name for page in ROOT.glob("docs/*.1")}


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    """As GitHub makes them from headings."""
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", prose(page), re.M)}


def links(page):
    """Each relative link, as the file that it names and its anchor."""
    for link in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(page))):
        path, _, anchor = link.partition("#")
        if "://" not in path:
            yield (page.parent / path).resolve() if path else page, anchor


def test_every_link_resolves():
    broken = [f"{page.relative_to(ROOT)}: {target.name}#{anchor}"
              for page in PAGES for target, anchor in links(page)
              if not target.exists() or (anchor and anchor not in anchors(target))]
    assert not broken


def test_the_readme_links_to_every_page():
    linked = {target for target, _ in links(ROOT / "README.md")}
    assert not {*ROOT.glob("docs/*.md"), *ROOT.glob("docs/*.1")} - linked
