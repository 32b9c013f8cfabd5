"""Text that is not UTF-8 is refused with its line."""

import codecs

import pytest


@pytest.mark.parametrize("mark", [b"", codecs.BOM_UTF8])
def test_the_line_of_a_bad_byte_is_right_with_or_without_a_byte_order_mark(cli, mark):
    assert "<stdin>:2: this is not UTF-8" in cli("run", "-", stdin=mark + b"# a\n\xff").err
