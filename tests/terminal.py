"""A real terminal for the viewer: a tmux server of its own, with one pane."""
import re
import shlex
import shutil
import subprocess
import tempfile
import time

from harness import LEAKTRAIL

PATIENCE = 60


class Terminal:
    def __init__(self, work):
        self.work = work
        self.folder = tempfile.mkdtemp(prefix="lt")  # a socket's path must be short
        self.sessions = 0

    def close(self):
        subprocess.run(["tmux", "-S", f"{self.folder}/socket", "kill-server"], capture_output=True)
        shutil.rmtree(self.folder)

    def tmux(self, *arguments):
        return self.work.run("tmux", "-u", "-f", "/dev/null", "-S", f"{self.folder}/socket", *arguments,
                             env={"LC_ALL": "C.UTF-8", "SHELL": "/bin/sh", "TMUX": ""}).stdout

    def start(self, command, size=(100, 30), env=None):
        """Runs a shell command, then prints its status and keeps the screen."""
        settings = {"LC_ALL": "C.UTF-8", "TERM": "screen-256color", "NO_COLOR": "", "VISUAL": "", **(env or {})}
        exports = " ".join(f"{name}={shlex.quote(str(value))}" for name, value in settings.items())
        self.sessions += 1
        self.tmux("new-session", "-d", "-s", self.sessions, "-x", size[0], "-y", size[1], "-c", self.work.path,
                  f"export {exports}; {command}; echo status $?; exec cat")

    def leaktrail(self, *arguments, **options):
        self.start(shlex.join(map(str, [LEAKTRAIL, *arguments])), **options)
        return self.expect(r"q quit")

    def pane(self, command, *arguments):
        return self.tmux(command, "-t", f"{self.sessions}:", *arguments)

    def screen(self, *options):
        return self.pane("capture-pane", "-p", *options)

    def ask(self, variable):
        return self.pane("display-message", "-p", f"#{{{variable}}}").strip()

    def resize(self, columns, lines):
        self.pane("resize-window", "-x", columns, "-y", lines)

    def press(self, keys):
        """Keys by their tmux names, with spaces between."""
        self.pane("send-keys", "--", *keys.split())
        return self

    def type(self, text):
        """Replaces what a prompt offers, and accepts it."""
        self.press("C-u")
        self.pane("send-keys", "-l", "--", text)
        return self.press("Enter")

    def expect(self, *patterns, without=None):
        """Waits for a screen that matches every pattern, and not `without`, and is not still being read."""
        deadline = time.monotonic() + PATIENCE
        while True:
            screen = self.screen()
            missing = [pattern for pattern in patterns if not re.search(pattern, screen, re.MULTILINE)]
            unwanted = [pattern for pattern in (without, "^ Reading") if pattern]
            if not missing and not any(re.search(pattern, screen, re.MULTILINE) for pattern in unwanted):
                return screen
            assert time.monotonic() < deadline, f"wanted {missing} without {without!r} on:\n{screen}"
            time.sleep(0.01)
