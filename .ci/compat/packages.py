"""Published crates, and scratch packages that run on Tokio or on the drop-in."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

TOKIO = "1.55.1"
ROOT = Path(__file__).resolve().parents[2]
SCRATCH = Path(tempfile.gettempdir()) / "fusee-upstream"
ENVIRONMENT = os.environ | {"CARGO_TARGET_DIR": str(SCRATCH / "target"), "CARGO_PROFILE_DEV_DEBUG": "false", "RUST_BACKTRACE": "0"}


def run(place: Path, *command: str, check: bool = True) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(command, cwd=place, env=ENVIRONMENT, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if check and done.returncode:
        sys.exit(done.stdout + done.stderr)
    return done


def write(path: Path, text: str) -> None:
    """Leaves an unchanged file alone, so that Cargo does not rebuild it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists() or path.read_text() != text:
        path.write_text(text)


def published(crate: str, version: str) -> Path:
    """The folder in which Cargo has unpacked a crate."""
    probe = SCRATCH / "probe"
    write(probe / "src/lib.rs", "")
    dependency = f'{crate} = {{ version = "={version}", default-features = false }}'
    write(probe / "Cargo.toml", f'[package]\nname = "probe"\nedition = "2024"\n[workspace]\n[dependencies]\n{dependency}\n')
    packages = json.loads(run(probe, "cargo", "metadata", "--format-version=1").stdout)["packages"]
    return next(Path(package["manifest_path"]).parent for package in packages if package["name"] == crate)


def configure(place: Path, manifest: str, on_tokio: bool) -> None:
    """Adds the patch, and makes sure that it took."""
    patch = f"[patch.crates-io]\ntokio = {{ path = {json.dumps(str(ROOT / 'drop-in'))} }}\n"
    write(place / "Cargo.toml", f"{manifest}\n[workspace]\n{'' if on_tokio else patch}")
    (place / "Cargo.lock").unlink(missing_ok=True)
    run(place, "cargo", "generate-lockfile")
    if ('name = "fusee"' in (place / "Cargo.lock").read_text()) == on_tokio:
        sys.exit(f"Cargo chose the wrong runtime in {place}")
