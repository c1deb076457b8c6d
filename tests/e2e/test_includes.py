"""Includes run only downward."""
import re

import pytest

from support import SOURCE

# Each may include itself and those after it.
LAYERS = ["lut-gen", "perfcy", "perfcy/cmd", "perfcy/view", "perfcy/finish", "perfcy/profile",
          "perfcy/record", "perfcy/count", "perfcy/code", "perfcy/cost", "perfcy/perfdata", "perfcy/base"]
# Each may include only itself and the files named. The tool has no libc, and the others are libraries.
ISLANDS = {"perfcy/count/tool": ["perfcy/count/protocol.h"], "jitdump": [], "pmu-tables": []}


def part_of(path):
    parts = [part for part in [*LAYERS, *ISLANDS] if path.startswith(part + "/")]
    part = max(parts, key=len, default=None)
    assert part and (part != "perfcy" or path.count("/") == 1), f"{path} is in no layer"
    return part


def is_allowed(source, target):
    ours, theirs = part_of(source), part_of(target)
    if ours in ISLANDS:
        return theirs == ours or target in ISLANDS[ours]
    if theirs in ISLANDS:
        return not theirs.startswith("perfcy/")
    return LAYERS.index(theirs) >= LAYERS.index(ours)


def includes(top):
    """Each file with each file of the tree that it includes, found as the compiler would."""
    for folder in "perfcy", "jitdump", "pmu-tables", "lut-gen":
        for file in sorted((top / folder).rglob("*.[ch]")):
            for name in re.findall(r'^\s*#\s*include\s*["<](.*?)[">]', file.read_text(), re.M):
                places = (base / name for base in (file.parent, top, top / "perfcy", top / "jitdump"))
                target = next((place.resolve() for place in places if place.is_file()), None)
                if target and name != "config.h":
                    yield str(file.relative_to(top)), str(target.relative_to(top))


def violations(top):
    return [pair for pair in includes(top) if not is_allowed(*pair)]


def test_no_file_includes_one_above_it():
    assert ("perfcy/main.c", "perfcy/cmd/commands.h") in includes(SOURCE)
    assert violations(SOURCE) == []


@pytest.mark.parametrize("source, line, target", [
    ("perfcy/base/a.c", '#include "view/b.h"', "perfcy/view/b.h"),
    ("perfcy/cost/a.h", '# include "../code/b.h"', "perfcy/code/b.h"),
    ("perfcy/cmd/a.c", '#include "lut-gen/b.h"', "lut-gen/b.h"),
    ("perfcy/count/tool/a.c", '#include "base/b.h"', "perfcy/base/b.h"),
    ("jitdump/agents/a.c", "#include <base/b.h>", "perfcy/base/b.h"),
    ("pmu-tables/a.c", '#include "perfcy/base/b.h"', "perfcy/base/b.h")])
def test_an_upward_include_is_found(tmp_path, source, line, target):
    for name, text in (source, line), (target, ""):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert violations(tmp_path.resolve()) == [(source, target)]
