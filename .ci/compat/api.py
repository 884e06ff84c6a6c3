"""Compiles the probes of Tokio's whole public API on Tokio and on the drop-in, and compares."""

import json
import shutil
from pathlib import Path

import probes
from packages import ROOT, SCRATCH, TOKIO, configure, published, run, write
from signatures import Docs


def configure_probes(place: Path, on_tokio: bool) -> None:
    """Each has a name of its own, or Cargo would take one's cached result for another's."""
    tokio = f'tokio = {{ version = "{TOKIO}", features = ["full", "test-util"] }}'
    configure(place, f'[package]\nname = "{place.name}"\nedition = "2024"\n[dependencies]\nbytes = "1"\n{tokio}\n', on_tokio)


def tokio_docs() -> Docs:
    place = SCRATCH / "api/docs"
    shutil.copytree(published("tokio", TOKIO), place, dirs_exist_ok=True, ignore=shutil.ignore_patterns("Cargo.lock"))
    rustdoc = ["cargo", "rustdoc", "--lib", "--features=full,test-util", "-Zunstable-options", "--output-format=json"]
    # In a folder of its own, since that variable makes Cargo rebuild.
    run(place, "env", "RUSTC_BOOTSTRAP=1", "CARGO_TARGET_DIR=target", *rustdoc)
    return Docs(json.loads((place / "target/doc/tokio.json").read_text()))


def complaints(codes: dict[str, str], on_tokio: bool, level: str) -> dict[str, str]:
    """The compiler's first message of that level for each probe that has one."""
    place = SCRATCH / "api" / f"{level}s-on-{'tokio' if on_tokio else 'fusee'}"
    blocks = [f"const _: () = {{ {code} }};\n" for code in codes.values()]
    write(place / "src/lib.rs", probes.PRELUDE + "".join(blocks))
    configure_probes(place, on_tokio)
    run(place, "cargo", "check", "--package=tokio")
    questions, first_line, found = list(codes), probes.PRELUDE.count("\n") + 1, {}
    for line in run(place, "cargo", "check", "--message-format=short", check=False).stderr.splitlines():
        match line.split(":", 3):
            case "src/lib.rs", number, _, message if message.startswith(f" {level}"):
                if int(number) < first_line:
                    raise SystemExit(line)
                found.setdefault(questions[int(number) - first_line], message.strip())
    return found


def check_expectations() -> None:
    """Runs on Tokio those of fusee's tests that say what Tokio does."""
    place = SCRATCH / "api/expectations"
    modules = [f"#[path = {json.dumps(str(ROOT / f'tests/surface/{name}.rs'))}] mod {name};" for name in ("errors", "types")]
    write(place / "src/main.rs", f"extern crate tokio as fusee; {''.join(modules)} fn main() {{}}")
    configure_probes(place, on_tokio=True)
    run(place, "cargo", "test")


def failures() -> list[str]:
    """What holds on Tokio and not on fusee."""
    check_expectations()
    codes = dict(probes.of_crate(tokio_docs()))
    refused, refused_by_fusee = complaints(codes, True, "error"), complaints(codes, False, "error")
    if not (refused and refused_by_fusee):
        raise SystemExit("Many probes are meant to be refused, so the compiler cannot have checked them")
    # Lints run only in a crate that has no errors.
    calls = {question: code for question, code in codes.items() if question.endswith("ignored")}
    if unasked := calls.keys() & refused.keys():
        raise SystemExit("These probes are wrong:\n" + "\n".join(f"{question}: {refused[question]}" for question in unasked))
    calls = {question: code for question, code in calls.items() if question not in refused_by_fusee}
    refused |= complaints(calls, True, "warning")
    refused_by_fusee |= complaints(calls, False, "warning")

    failed = [question for question in refused_by_fusee if question not in refused]
    log = [f"{question}\n    {refused_by_fusee[question]}\n" for question in failed]
    log += [f"only on fusee: {question}\n" for question in refused if question not in refused_by_fusee]
    write(SCRATCH / "api/tests.log", "".join(log))
    holding = len(codes) - len(refused)
    print(f"api: {holding - len(failed)} of the {holding} probes that compile cleanly on Tokio do so on fusee")
    return failed
