import re

from support import perfcy


def commands():
    return re.findall(r"^  (\w+) ", perfcy("--help").stdout, re.M)


def test_no_command_is_a_wrong_call():
    assert "Usage: perfcy COMMAND" in perfcy(status=2).stderr


def test_every_command_has_help_with_examples():
    assert commands()
    for command in commands():
        assert re.search(rf"Examples:\n(.*\n)*.*perfcy {command}", perfcy(command, "--help").stdout)


def test_a_misspelt_command_or_flag_suggests_the_right_one():
    assert "did you mean 'record'?" in perfcy("recrod", status=2).stderr
    assert "did you mean --output?" in perfcy("record", "--ouptut", "x", status=2).stderr
