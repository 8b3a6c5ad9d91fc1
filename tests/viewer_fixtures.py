"""Fixtures of the viewer's tests, which load this as a plugin."""
import pytest

from scripted import write
from shop import shop_trace
from terminal import Terminal


@pytest.fixture
def terminal(work):
    """Line N of the workspace's shop.c reads `statement_N();`."""
    (work.path / "shop.c").write_text("".join(f"\tstatement_{number}();\n" for number in range(1, 100)))
    terminal = Terminal(work)
    yield terminal
    terminal.close()


@pytest.fixture
def shop(work):
    write(work, shop_trace())
    return "run.trail"


@pytest.fixture
def viewer(terminal, shop):
    """Open on the shop, and sorted by bytes."""
    terminal.leaktrail("view", shop)
    terminal.press("s s").expect("▼BYTES")
    return terminal
