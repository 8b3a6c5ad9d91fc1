import pytest

from harness import Workspace


@pytest.fixture
def work(tmp_path):
    return Workspace(tmp_path)


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter and not hasattr(config, "workerinput"):
        def count(*outcomes):
            return sum(len(reporter.stats.get(outcome, [])) for outcome in outcomes)
        skipped = f", {count('skipped')} skipped" if count("skipped") else ""
        print(f"{count('passed')} passed, {count('failed', 'error')} failed{skipped}")
