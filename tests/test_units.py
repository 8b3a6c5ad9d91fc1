"""Runs the cmocka programs of tests/unit."""
import pytest

from harness import BUILD, ROOT


@pytest.mark.parametrize("name", sorted(path.stem for path in (ROOT / "tests" / "unit").glob("*.c")))
def test_unit(work, name):
    assert "[  PASSED  ]" in work.run(BUILD / "unit" / name).stderr
