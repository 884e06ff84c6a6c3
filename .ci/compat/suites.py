"""Builds and runs the own tests of Tokio and of libraries."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

from packages import SCRATCH, TOKIO, configure, published, run, write

LOOPBACK_ONLY = ["unshare", "--net", *(["--map-root-user"] if os.getuid() else []), "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
NEXTEST = ["cargo", "nextest", "run", "--color=never"]

# Files with nothing to run on Linux without `--cfg tokio_unstable`.
EMPTY_FILES = re.compile(
    r"_require_full|dump|.*_(uring|emscripten|windows|wasm).*|tracing_.*|io_poll_aio|net_named_pipe|process_raw_handle|signal_info"
    r"|rt_(event_loop|poll_callbacks|unstable_metrics)|task_(builder|hooks|trace_.*|yield_now)|time_alt"
)
TOKIO_FEATURES = ["full", "test-util", "rt", "rt-multi-thread", "macros", "net", "time", "sync", "fs", "io-util", "process", "signal"]
TOKIO_MANIFEST = f"""\
# Some tests read this file and look for a line of Tokio's manifest:
# https://tokio.rs
[package]
name = "suite"
edition = "2021"
[features]
default = {json.dumps(TOKIO_FEATURES)}
{"".join(f"{name} = []{os.linesep}" for name in TOKIO_FEATURES)}
[dependencies]
tokio = {{ version = "{TOKIO}", features = ["full", "test-util"] }}
tokio-test = "0.4"
tokio-stream = "0.1"
tokio-util = {{ version = "0.7", features = ["rt"] }}
async-stream = "0.3"
bytes = "1"
futures = "0.3"
futures-concurrency = "7"
futures-test = "0.3"
libc = "0.2"
nix = {{ version = "0.31", default-features = false, features = ["fs", "socket"] }}
parking_lot = "0.13"
pin-project-lite = "0.2"
rand = "0.10"
socket2 = "0.6"
tempfile = "3"
"""

# The version, nextest's flags, and the dev-dependencies that only examples and compile tests use.
LIBRARIES = {
    "tokio-util": ("0.7.20", ["--features=full"], ["loom"]),
    "tokio-stream": ("0.1.19", ["--features=full"], []),
    "tokio-test": ("0.4.6", [], []),
    "tower": ("0.5.3", ["--features=full"], []),
    # That test looks up a public name.
    "hyper-util": ("0.1.23", ["--features=full", "--filterset=!test(locally_resolved_domain)"], []),
    "axum": ("0.8.9", ["--lib", "--all-features", "--features=axum-macros/__private"], []),
    "tarpc": (
        "0.38.0",
        ["--features=full"],
        ["console-subscriber", "flate2", "opentelemetry-otlp", "opentelemetry_sdk", "rustls-pemfile", "tokio-rustls", "trybuild"],
    ),
}


def prepare_tokio(place: Path, files: list[str], on_tokio: bool) -> tuple[list[str], list[str]]:
    """The flags that select the files that build, and the names of those that do not."""
    tests = published("tokio", TOKIO) / "tests"
    files = files or sorted(file.stem for file in tests.glob("*.rs") if not EMPTY_FILES.fullmatch(file.stem))
    for source in [*(tests / f"{file}.rs" for file in files), *tests.glob("support/*.rs")]:
        # The only edit: fusee words its panics in its own way.
        text = re.sub(r'should_panic(\s*=\s*"[^"]*"|\(\s*expected\s*=\s*"[^"]*"\s*\))', "should_panic", source.read_text())
        write(place / "tests" / source.relative_to(tests), text)
    write(place / "src/lib.rs", "")
    configure(place, TOKIO_MANIFEST, on_tokio)

    build = run(place, "cargo", "build", "--keep-going", "--message-format=json", *(f"--test={file}" for file in files), check=False)
    events = [json.loads(line) for line in build.stdout.splitlines()]
    for message in (event["message"] for event in events if event.get("message", {}).get("level") == "error"):
        print(message["rendered"])
    built = {event["target"]["name"] for event in events if event.get("executable")}
    if not built:
        sys.exit(build.stderr)
    print(f"tokio: {len(built)} of {len(files)} files build", flush=True)
    return [f"--test={file}" for file in built], [f"{file} builds" for file in files if file not in built]


def prepare_library(place: Path, crate: str, on_tokio: bool) -> list[str]:
    """Copies a library without its examples and benchmarks, and gives nextest's flags."""
    version, flags, unused = LIBRARIES[crate]
    source = published(crate, version)
    shutil.copytree(source, place, dirs_exist_ok=True)
    unwanted = r'\[\[(example|bench)\]\]|\[\[test\]\]\nname = "compile|\[.*dev-dependencies\.(' + "|".join([*unused, "criterion"]) + r")\]"
    sections = re.split(r"(?m)^(?=\[)", (source / "Cargo.toml").read_text())
    configure(place, "".join(section for section in sections if not re.match(unwanted, section)), on_tokio)
    run(place, *NEXTEST, *flags, "--no-run")
    return flags


def test(place: Path, flags: list[str]) -> tuple[int, list[str]]:
    """How many tests pass, and the names of those that fail. Their output goes to `tests.log`."""
    write(place / ".config/nextest.toml", '[profile.default]\nslow-timeout = { period = "120s", terminate-after = 1 }\n')
    log = run(place, *LOOPBACK_ONLY, *NEXTEST, *flags, "--offline", "--no-fail-fast", "--no-tests=pass", check=False).stderr
    write(place / "tests.log", log)
    summary = re.search(r"Summary .*?(\d+) passed(?s:(.*))", log) or sys.exit(log)
    failures = re.findall(r"(?:FAIL|TIMEOUT|SIG\w+) \[.*?\] (?:\(.*?\) )?(?:suite::)?(.*)", summary[2])
    return int(summary[1]), sorted(failures)


def failures_of(suite: str, files: list[str], on_tokio: bool) -> list[str]:
    """Runs a library's tests or Tokio's. With `files`, it runs only those of Tokio's, and shows more."""
    place = SCRATCH / suite
    flags, broken = prepare_tokio(place, files, on_tokio) if suite == "tokio" else (prepare_library(place, suite, on_tokio), [])
    passed, failures = test(place, flags)
    if files and failures:
        print((place / "tests.log").read_text())
    print(f"{suite}: {passed} of {passed + len(failures)} tests pass")
    return broken + failures
