"""Builds the packages of a release into target/packages. docs/install.md says how to use it."""

import argparse
import hashlib
import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import tomllib
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CRATE = tomllib.loads((ROOT / "Cargo.toml").read_text(encoding="utf-8"))["package"]
VERSION: str = CRATE["version"]

# Rust's name for each platform, and Node's.
PLATFORMS = {
    "x86_64-unknown-linux-gnu": "linux-x64",
    "aarch64-unknown-linux-gnu": "linux-arm64",
    "x86_64-apple-darwin": "darwin-x64",
    "aarch64-apple-darwin": "darwin-arm64",
    "x86_64-pc-windows-msvc": "win32-x64",
}
EXECUTABLES = {"dsanchor", "dsanchor.exe", "launcher.js"}

Files = dict[str, bytes]


def build_platform(target: str | None, profile: str, out: Path) -> None:
    """Compiles once, for the wheel. The archive and the npm package take their program from that."""
    target = target or subprocess.check_output(["rustc", "--print", "host-tuple"], cwd=ROOT, text=True).strip()
    if target not in PLATFORMS:
        sys.exit(f"There are no packages for {target}, only for {', '.join(PLATFORMS)}.")
    # Zig links against glibc 2.17, whichever version this machine has.
    old_glibc = ["--zig", "--compatibility", "manylinux2014"] if "linux" in target else []
    with tempfile.TemporaryDirectory() as folder:
        maturin("build", "--target", target, "--profile", profile, "--out", folder, *old_glibc)
        [wheel] = Path(folder).glob("*.whl")
        repack(wheel, PLATFORMS[target], out)
        shutil.copy(wheel, out)


def repack(wheel: Path, platform: str, out: Path) -> None:
    system, cpu = platform.split("-")
    with zipfile.ZipFile(wheel) as packed:
        [program] = (name for name in packed.namelist() if ".data/scripts/" in name)
        files = {Path(program).name: packed.read(program), **read("LICENSE", "NOTICE")}
    name = f"dsanchor-{VERSION}-{platform}"
    if system == "win32":
        write_zip(out / f"{name}.zip", name, files)
    else:
        write_tar(out / f"{name}.tar.gz", name, files)
    libc = {"libc": ["glibc"]} if system == "linux" else {}
    write_npm(f"dsanchor-{platform}", {"os": [system], "cpu": [cpu], **libc}, files, out)


def write_launcher(out: Path) -> None:
    """Of its optional dependencies, npm installs the one whose `os` and `cpu` fit."""
    fields: dict[str, object] = {
        "bin": {"dsanchor": "launcher.js"},
        "engines": {"node": ">=18"},
        "keywords": CRATE["keywords"],
        "optionalDependencies": {f"dsanchor-{platform}": VERSION for platform in PLATFORMS.values()},
    }
    write_npm("dsanchor", fields, read("packaging/launcher.js", "README.md", "LICENSE", "NOTICE"), out)


def write_checksums(out: Path) -> None:
    packages = sorted(path for path in out.iterdir() if path.name.startswith("dsanchor-"))
    lines = (f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.name}\n" for path in packages)
    (out / "SHA256SUMS").write_text("".join(lines), newline="\n")


def write_npm(name: str, fields: dict[str, object], files: Files, out: Path) -> None:
    manifest = {"name": name, "version": VERSION, "description": CRATE["description"], "license": CRATE["license"]}
    files = {"package.json": json.dumps(manifest | fields, indent=2).encode(), **files}
    write_tar(out / f"{name}-{VERSION}.tgz", "package", files)


def write_tar(path: Path, folder: str, files: Files) -> None:
    with tarfile.open(path, "w:gz") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(f"{folder}/{name}")
            entry.size, entry.mode = len(content), 0o755 if name in EXECUTABLES else 0o644
            entry.mtime = int(path.stat().st_mtime)
            archive.addfile(entry, io.BytesIO(content))


def write_zip(path: Path, folder: str, files: Files) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(f"{folder}/{name}", content)


def read(*paths: str) -> Files:
    return {Path(path).name: (ROOT / path).read_bytes() for path in paths}


def maturin(*arguments: str) -> None:
    # So that Zig is found in this Python's environment, also when that is not active.
    environment = os.environ | {"CARGO_ZIGBUILD_PYTHON_PATH": sys.executable}
    status = subprocess.call([sys.executable, "-m", "maturin", *arguments], cwd=ROOT, env=environment)
    if status != 0:
        sys.exit(status)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=["platform", "shared"], help="one platform's packages, or those that all share")
    parser.add_argument("--target", help="the platform, as Rust names it (default: this machine's)")
    parser.add_argument("--profile", default="release", help="Cargo's profile (default: release)")
    parser.add_argument("--tag", help="build nothing unless this git tag names the version in Cargo.toml")
    options = parser.parse_args()
    if options.tag not in (None, f"v{VERSION}"):
        sys.exit(f"The tag is {options.tag}, but the version in Cargo.toml calls for v{VERSION}.")

    out = ROOT / "target" / "packages"
    out.mkdir(parents=True, exist_ok=True)
    if options.step == "platform":
        build_platform(options.target, options.profile, out)
    else:
        maturin("sdist", "--out", str(out))
        write_launcher(out)
    write_checksums(out)
    print(f"The packages are in {out}.")


if __name__ == "__main__":
    main()
