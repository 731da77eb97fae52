import re

from support.program import inferometer


def test_version_is_printed():
    assert re.fullmatch(r"inferometer \d+\.\d+\.\d+\n", inferometer("--version").stdout)


def test_a_mistyped_command_is_a_usage_error_that_names_the_right_one():
    assert 'did you mean "validate"?' in inferometer("valdiate", code=2).stderr
