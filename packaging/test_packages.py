"""Packs a stand-in for the program, installs it with npm and runs the launcher. Nothing is compiled or downloaded."""

import contextlib
import hashlib
import json
import os
import signal
import subprocess
import sys
import tarfile
import tempfile
import unittest
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO

import build

STAND_IN = f"""#!{sys.executable}
import signal, sys
if sys.argv[1] == "echo":
    print(sys.argv[2:], input())
    print("to stderr", file=sys.stderr)
    sys.exit(75)
if sys.argv[1] == "die":
    signal.raise_signal(signal.SIGTERM)
heeded = [signal.SIGHUP, signal.SIGINT, signal.SIGTERM]
signal.pthread_sigmask(signal.SIG_BLOCK, heeded)
print("ready", flush=True)
while True:
    print(signal.sigwait(heeded).name, flush=True)
""".encode()
PLATFORM = subprocess.check_output(["node", "-p", "`${process.platform}-${process.arch}`"], text=True).strip()


def pack(platform: str, program: str, out: Path) -> None:
    with zipfile.ZipFile(out / "wheel", "w") as wheel:
        wheel.writestr(f"dsanchor-{build.VERSION}.data/scripts/{program}", STAND_IN)
    build.repack(out / "wheel", platform, out)


def install(prefix: Path, *names: str) -> Path:
    pack(PLATFORM, "dsanchor", prefix)
    build.write_launcher(prefix)
    options = ["--global", "--offline", "--silent", f"--prefix={prefix}", f"--cache={prefix}/cache"]
    subprocess.run(
        ["npm", "install", *options, *(prefix / f"{name}-{build.VERSION}.tgz" for name in names)], check=True
    )
    return prefix / "bin" / "dsanchor"


def after(script: str) -> dict[str, str]:
    """An environment in which Node runs `script` before the launcher."""
    return os.environ | {"NODE_OPTIONS": f'"--import=data:text/javascript,{script}"'}


class Packages(unittest.TestCase):
    def setUp(self) -> None:
        self.out = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def test_a_tag_that_is_not_the_version_is_refused(self) -> None:
        command = [sys.executable, build.__file__, "platform", "--tag", f"v{build.VERSION}1"]
        ran = subprocess.run(command, capture_output=True, text=True, check=False)
        self.assertEqual(ran.returncode, 1)
        self.assertIn(f"calls for v{build.VERSION}.", ran.stderr)

    def test_the_workflow_builds_every_platform_that_the_launcher_names(self) -> None:
        workflow = (build.ROOT / ".github/workflows/release.yml").read_text()
        for target in build.PLATFORMS:
            self.assertIn(f"target: {target}", workflow)

    def test_archives_hold_the_program_and_the_licences(self) -> None:
        pack("linux-arm64", "dsanchor", self.out)
        pack("win32-x64", "dsanchor.exe", self.out)
        with tarfile.open(self.out / f"dsanchor-{build.VERSION}-linux-arm64.tar.gz") as unix:
            modes = {Path(entry.name).name: entry.mode for entry in unix}
        self.assertEqual(modes, {"dsanchor": 0o755, "LICENSE": 0o644, "NOTICE": 0o644})
        with zipfile.ZipFile(self.out / f"dsanchor-{build.VERSION}-win32-x64.zip") as windows:
            self.assertEqual([Path(name).name for name in windows.namelist()], ["dsanchor.exe", "LICENSE", "NOTICE"])

    def test_a_platforms_npm_package_says_where_it_runs(self) -> None:
        pack("linux-arm64", "dsanchor", self.out)
        with tarfile.open(self.out / f"dsanchor-linux-arm64-{build.VERSION}.tgz") as package:
            entry = package.extractfile("package/package.json")
            assert entry
            manifest = json.load(entry)
        self.assertEqual([manifest[key] for key in ("os", "cpu", "libc")], [["linux"], ["arm64"], ["glibc"]])

    def test_checksums_list_the_packages_and_not_themselves(self) -> None:
        build.write_launcher(self.out)
        build.write_checksums(self.out)
        build.write_checksums(self.out)
        name = f"dsanchor-{build.VERSION}.tgz"
        digest = hashlib.sha256((self.out / name).read_bytes()).hexdigest()
        self.assertEqual((self.out / "SHA256SUMS").read_text(), f"{digest}  {name}\n")

    def test_the_launcher_says_why_it_has_no_program(self) -> None:
        command = install(self.out, "dsanchor")
        for script, message in [
            ("0", f"the package dsanchor-{PLATFORM}, which holds the program, is not installed"),
            ("Object.defineProperty(process, 'platform', { value: 'aix' })", "npm has no build for aix-"),
        ]:
            ran = subprocess.run([command], env=after(script), capture_output=True, text=True, check=False)
            self.assertEqual((ran.returncode, ran.stdout), (1, ""))
            self.assertIn(message, ran.stderr)


class Launcher(unittest.TestCase):
    environment: Mapping[str, str] = os.environ
    command: Path

    @classmethod
    def setUpClass(cls) -> None:
        prefix = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.command = install(prefix, "dsanchor", f"dsanchor-{PLATFORM}")

    def run_to_end(self, *args: str) -> tuple[int, str, str]:
        command = [str(self.command), *args]
        ran = subprocess.run(command, env=self.environment, input="in\n", capture_output=True, text=True, check=False)
        return ran.returncode, ran.stdout, ran.stderr

    @contextlib.contextmanager
    def listening(self) -> Iterator[tuple[int, IO[str]]]:
        """Gives the launcher's id, and the lines in which the program names the signals that it gets."""
        command = [str(self.command), "listen"]
        with subprocess.Popen(command, env=self.environment, stdout=subprocess.PIPE, text=True, process_group=0) as run:
            assert run.stdout
            # A lost signal then fails the test, where it would hang it.
            signal.signal(signal.SIGALRM, lambda *_: self.fail("the program said nothing for a minute"))
            signal.alarm(60)
            try:
                self.assertEqual(run.stdout.readline(), "ready\n")
                # Once a signal has come through, the launcher is ready too.
                run.send_signal(signal.SIGHUP)
                self.assertEqual(run.stdout.readline(), "SIGHUP\n")
                yield run.pid, run.stdout
            finally:
                signal.alarm(0)
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(run.pid, signal.SIGKILL)

    def test_arguments_streams_and_the_exit_code_pass_through(self) -> None:
        args = ["a b", "", "$HOME; 中文", "--version"]
        self.assertEqual(self.run_to_end("echo", *args), (75, f"{args} in\n", "to stderr\n"))

    def test_it_dies_of_the_signal_that_killed_the_program(self) -> None:
        self.assertEqual(self.run_to_end("die"), (-signal.SIGTERM, "", ""))

    def test_a_signal_for_the_launcher_reaches_the_program(self) -> None:
        with self.listening() as (launcher, heard):
            for number in [signal.SIGINT, signal.SIGINT, signal.SIGTERM]:
                os.kill(launcher, number)
                self.assertEqual(heard.readline(), f"{number.name}\n")

    def test_ctrl_c_arrives_once(self) -> None:
        with self.listening() as (launcher, heard):
            for _ in range(5):
                os.killpg(launcher, signal.SIGINT)
                self.assertEqual(heard.readline(), "SIGINT\n")
                # Node may see two signals that are this close in either order, so they are only counted.
                os.kill(launcher, signal.SIGTERM)
                heard.readline()
                os.kill(launcher, signal.SIGHUP)
                self.assertEqual(heard.readline(), "SIGHUP\n")

    def test_the_program_does_not_outlive_a_killed_launcher(self) -> None:
        with self.listening() as (launcher, heard):
            os.kill(launcher, signal.SIGKILL)
            self.assertEqual(heard.read(), "")


class LauncherOnOlderNode(Launcher):
    environment = after("delete process.execve")


if __name__ == "__main__":
    unittest.main()
