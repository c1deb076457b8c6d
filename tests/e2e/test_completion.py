"""Completion, by typing into real shells."""
import os
import pty
import re
import select
import subprocess
from pathlib import Path

import pytest

from support import PERFCY, SOURCE, commands, help_flags, need, perfcy

SCRIPTS = SOURCE / "perfcy/cmd/shells"
# In each, control-T prints the line between marks and empties it.
BASH = r"""
source "$SCRIPTS/perfcy.bash"
bind -x '"\C-t": printf "<%s%s>\n" line: "$READLINE_LINE"; READLINE_LINE='
"""
ZSH = r"""
fpath=($SCRIPTS $fpath); autoload -Uz compinit; compinit -u -D
show() { print -r -- "<line"":$BUFFER>"; BUFFER= }; zle -N show; bindkey -e; bindkey '^T' show
"""
SHELLS = {
    "bash": (["bash", "--rcfile", ".zshrc"], BASH),
    "bash-completion": (["bash", "--rcfile", ".zshrc"],
                        "source /usr/share/bash-completion/bash_completion\n" + BASH),
    "zsh": (["zsh", "--no-globalrcs"], ZSH),
}


def read_until(terminal, pattern):
    seen = b""
    while not (found := re.search(pattern, seen.decode(errors="replace"))):
        assert select.select([terminal], [], [], 120)[0], seen
        seen += os.read(terminal, 65536)
    return found


@pytest.fixture(scope="module", params=SHELLS)
def type_keys(request, tmp_path_factory):
    """A function that types into the shell, and gives the line that results."""
    command, start = SHELLS[request.param]
    if request.param == "bash-completion" and not Path("/usr/share/bash-completion/bash_completion").exists():
        need("bash-completion")
    home = tmp_path_factory.mktemp("shell")
    (home / ".zshrc").write_text(start + "PS1='ready> '\n")
    for name in "my run.data", "host.lut", "script.js", "unusual-program":
        (home / name).touch(0o755)
    terminal, other_end = pty.openpty()
    shell = subprocess.Popen(
        ["setsid", "--ctty", need(command[0]), *command[1:], "-i"], cwd=home,
        stdin=other_end, stdout=other_end, stderr=other_end,
        env={"HOME": home, "TERM": "vt100", "SCRIPTS": SCRIPTS, "INPUTRC": "/dev/null",
             "PATH": f"{PERFCY.parent}:{home}:/usr/bin:/bin"})
    os.close(other_end)

    def type_keys(keys):
        os.write(terminal, keys.encode() + b"\x14")
        line = read_until(terminal, r"<line:(.*)>\r?\n")[1]
        return line.rstrip()

    try:
        read_until(terminal, "ready> ")
        yield type_keys
    finally:
        shell.kill()
        shell.wait()
        os.close(terminal)


@pytest.mark.parametrize("typed, added", [
    ("anno", "tate"),
    ("help rep", "ort"),
    ("report --chil", "dren"),
    ("report --sort srcl", "ine"),
    ("report --sort=dso,symb", "ol"),
    ("report -sopc", "ode"),
    ("diff --sort o", "pcode"),
    ("export --format pp", "rof"),
    ("record --call-graph dw", "arf"),
    ("count --instr-atstart=y", "es"),
    ("count --cpu sapph", "irerapids"),
    ("report --cpu amdzen4", ""),
    ("report --cpu hos", "t.lut"),
    ("record -ge task-c", "lock"),
    ("stat -e cycles:u,context-sw", "itches"),
    ("list --cpu power1", "0"),
    ("list --cpu skylake BR_MISP_RETIRED.cond", "itional"),
    ("report -i my", r"\ run.data"),
    (r"report -i my\ r", "un.data"),
    ("report --input=my", r"\ run.data"),
    ("jitdump scr", "ipt.js"),
    ("record -F scr", ""),
    ("record -o x unusual-p", "rogram"),
    ("record --freq=99 -- unusual-p", "rogram"),
    ("record unusual-program scr", "ipt.js"),
    ("record unusual-program --no-j", "")])
def test_tab_completes(type_keys, typed, added):
    assert type_keys(f"perfcy {typed}\t") == f"perfcy {typed}{added}"


def test_tab_completes_in_the_middle_of_a_line(type_keys):
    line = type_keys("perfcy report --chil --json" + "\x02" * len(" --json") + "\t")
    assert line.split()[2:] == ["--children", "--json"]


def choices(*words):
    return [line.split("\t")[0] for line in perfcy("complete", *words).stdout.splitlines()[1:]]


def test_every_command_and_long_flag_of_the_help_is_offered():
    assert choices("") == commands()
    for command in commands():
        assert choices(command, "--") == [flag for flag in help_flags(command) if flag.startswith("--")]


def test_every_sort_key_of_the_help_is_offered():
    lists = re.findall(r"^  (\w+(?:, \w+)*)  ", perfcy("report", "--help").stdout, re.M)
    assert sorted(choices("report", "--sort", "")) == sorted(", ".join(lists).split(", "))


@pytest.mark.parametrize("words", [[], ["nothing", ""], ["report", "--no-such=", ""], ["report", "-\xe9x"],
                                   ["report", "--=x"], ["list", "--cpu", "none", ""], ["annotate", ""]])
def test_a_line_that_makes_no_sense_gets_no_choices(words):
    assert choices(*words) == []
