"""An installed copy and the Debian package work for an ordinary user, wherever they lie, without the checkout."""
import os
import shlex
import shutil
import tempfile
from pathlib import Path

import pytest

from harness import BUILD, ROOT, Workspace
from terminal import Terminal

AS_USER = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] if os.geteuid() == 0 else []


class Home(Workspace):
    """The folder of a user who is not root, with a built checkout in it."""

    def __init__(self, path):
        super().__init__(path)
        self.env.update(HOME=str(path), XDG_CACHE_HOME="", MAKEFLAGS="", BUILD="build")
        self.checkout = path / "checkout"
        shutil.copytree(ROOT, self.checkout, ignore=shutil.ignore_patterns(".git", "build", "*.trail"))
        (self.checkout / "build").mkdir()
        for name in ("leaktrail", "libleaktrail.so"):
            shutil.copy(BUILD / name, self.checkout / "build")
        if AS_USER:
            self.run("chown", "-R", "65534:65534", path)

    def user(self, *command, **options):
        return self.run(*AS_USER, *command, **options)

    def make(self, *arguments):
        return self.user("make", "-C", self.checkout, "--assume-old=all", *arguments)


@pytest.fixture
def home():
    with tempfile.TemporaryDirectory(dir="/tmp") as path:
        yield Home(Path(path))


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def record_and_view_a_sample(home, prefix):
    shutil.rmtree(home.checkout)
    leaktrail = prefix / "bin" / "leaktrail"
    flags = home.user("pkg-config", "--cflags", "leaktrail", env={"PKG_CONFIG_PATH": str(prefix / "share/pkgconfig")})
    assert "leaktrail.h" in (prefix / "share/leaktrail/samples/texpool.c").read_text()
    for sample in ("texpool", "confload"):
        home.user("gcc", "-g", *shlex.split(flags.stdout), "-o", sample, prefix / f"share/leaktrail/samples/{sample}.c")
    assert str(prefix / "lib/leaktrail") in home.user(leaktrail, "record", "cat", "/proc/self/maps").stdout
    assert "40 blocks definitely lost" in home.user(leaktrail, "record", "-o", "run.trail", "./confload").stderr
    terminal = Terminal(home)
    try:
        terminal.start(shlex.join([*AS_USER, str(leaktrail), "view", "run.trail"]))
        terminal.expect(r"parse_line +confload\.c:\d+", r"strdup\(line\)")
        terminal.press("q").expect("status 0")
    finally:
        terminal.close()


def test_a_copy_in_a_home_folder_can_be_moved(home):
    home.make("install", "prefix=~/my tools")
    moved = (home.path / "my tools").rename(home.path / "other tools")
    record_and_view_a_sample(home, moved)


def test_uninstall_removes_what_was_staged_and_nothing_else(home):
    stage = home.path / "the packager's stage"
    places = [f"DESTDIR={stage}", "prefix=/opt/x"]
    home.user("sh", "-c", 'umask 077 && exec "$@"', "-", "make", "-C", home.checkout, "-o", "all", "install", *places)
    pages = {f"opt/x/share/man/man{page.suffix[1:]}/{page.name}" for page in (ROOT / "man").iterdir()}
    assert files_under(stage) > pages | {"opt/x/bin/leaktrail", "opt/x/include/leaktrail.h"}
    assert all(path.stat().st_mode & 0o044 == 0o044 for path in stage.rglob("*"))
    assert not [name for name in files_under(stage) if b"/opt/x" in (stage / name).read_bytes()]
    home.user("touch", stage / "opt/x/bin/other")
    home.make("uninstall", *places)
    assert files_under(stage) == {"opt/x/bin/other"} and not list(stage.rglob("*leaktrail*"))


@pytest.mark.skipif(not shutil.which("dpkg"), reason="not Debian")
@pytest.mark.parametrize("settings, maintainer", [
    ({}, "Git Name <git@example.org>"),
    ({"DEBFULLNAME": "Full Name", "DEBEMAIL": "deb@example.org"}, "Full Name <deb@example.org>"),
    ({"DEBEMAIL": "Mail Name <deb@example.org>"}, "Mail Name <deb@example.org>")])
def test_whoever_builds_the_package_maintains_it(home, settings, maintainer):
    (home.path / ".gitconfig").write_text("[user]\nname = Git Name\nemail = git@example.org\n")
    home.env.update({"DEBFULLNAME": "", "DEBEMAIL": "", "NAME": "", "EMAIL": "", **settings})
    home.user("env", "-C", home.checkout, "VERSION=1.0", ".ci/make-deb", "build", "build")
    package, = (home.checkout / "build").glob("*.deb")
    assert home.run("dpkg-deb", "--field", package, "Maintainer").stdout.strip() == maintainer


@pytest.mark.skipif(not shutil.which("dpkg"), reason="not Debian")
def test_the_package_names_its_libraries_and_works(home):
    home.user("env", "-C", home.checkout, "VERSION=1.0", ".ci/make-deb", "build", "build")
    package, = (home.checkout / "build").glob("leaktrail_1.0_*.deb")
    depends = home.run("dpkg-deb", "--field", package, "Depends").stdout
    assert all(name in depends for name in ("libc6", "libdw1", "liblz4-1", "libncursesw6")) and "-dev" not in depends
    contents = home.run("dpkg-deb", "--contents", package).stdout
    assert {line.split()[1] for line in contents.splitlines()} == {"root/root"}
    home.user("dpkg-deb", "--extract", package, "unpacked")
    record_and_view_a_sample(home, home.path / "unpacked/usr")
