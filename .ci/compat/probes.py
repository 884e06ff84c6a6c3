"""Asks the compiler one question a line about each public item.

A probe is a generic function with the item's own bounds, so its answer holds for every type that a
user could choose. One that compiles on Tokio must compile on fusee.
"""

import itertools
from collections.abc import Iterator

from signatures import Docs, Json, Scope, Unnameable

PRELUDE = """
#![allow(unused, non_snake_case)]
#![warn(unused_must_use)]
use std::{fmt::Debug, os::fd, panic::{RefUnwindSafe, UnwindSafe}, pin::Pin, task::{Context, Poll}};
fn make<T>() -> T { loop {} }
fn is_static<T: 'static>(_: T) {}

/// Meets the bounds of every type, and needs no drop.
struct Borrow<'a>(&'a u8);
impl fd::AsRawFd for Borrow<'_> { fn as_raw_fd(&self) -> fd::RawFd { 0 } }
impl Future for Borrow<'_> { type Output = (); fn poll(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<()> { loop {} } }
"""
# Each auto trait, and those of a parameter on which it may depend.
AUTO = {
    "Send": ["Send", "Sync"],
    "Sync": ["Send", "Sync"],
    "Unpin": ["Unpin"],
    "UnwindSafe": ["UnwindSafe", "RefUnwindSafe"],
    "RefUnwindSafe": ["UnwindSafe", "RefUnwindSafe"],
}
PRELUDE += "".join(f"fn is_{trait}<T: {trait} + ?Sized>(_: &T) {{}}\n" for trait in [*AUTO, "Debug"])

# The question, and the code, which goes in a block of its own.
Probes = Iterator[tuple[str, str]]


def function(scope: Scope, inputs: str, body: str, bounds: list[str] = [], qualifier: str = "") -> str:
    parameters, where = scope.header(bounds)
    return f"{qualifier} fn probe{parameters}({inputs}) {where} {{ {body} }}"


def auto_traits(scope: Scope, inputs: str, value: str) -> Probes:
    """Each auto trait of `value`, when its parameters have them all, and when one lacks one."""
    subjects = scope.types + scope.projections
    for trait, sources in AUTO.items():
        for lacking in [None, *((subject, source) for subject in subjects for source in sources)]:
            bounds = [f"{subject}: {has}" for subject in subjects for has in AUTO if (subject, has) != lacking]
            condition = f" without {lacking[0]}: {lacking[1]}" if lacking else ""
            yield f"is {trait}{condition}", function(scope, inputs, f"is_{trait}(&{value});", bounds)


def of_function(scope: Scope, path: str, item: Json) -> Probes:
    body = item["inner"]["function"]
    call = f"{path}::<{', '.join(scope.declare(body['generics']))}>"
    kinds = [kind for _, kind in body["sig"]["inputs"]]
    names = [f"a{position}" for position in range(len(kinds))]
    types = [scope.named(kind) for kind in kinds]
    inputs = ", ".join(f"{name}: {kind}" for name, kind in zip(names, types))
    value = f"unsafe {{ {call}({', '.join(names)}) }}"
    try:
        output = scope.type(body["sig"]["output"])
    except Unnameable:
        output = None
    is_async = body["header"]["is_async"]
    if output and "'a, U" in output:
        # A mapped guard's type implies this bound, which the probe's own signature lacks.
        scope.bounds.append("U: 'a")

    yield "can be called and ignored", function(scope, inputs, f"{call}({', '.join(names)});", qualifier="unsafe" * body["header"]["is_unsafe"])
    if output:
        yield "has its result type", function(scope, inputs, f"let _: {output} = {value}{'.await' * is_async};", qualifier="async")
    if body["header"]["is_const"]:
        yield "is const", function(scope, inputs, f"std::mem::forget({value});", qualifier="const")
    if is_async or not output:
        yield from auto_traits(scope, inputs, value)
        yield "is Debug", function(scope, inputs, f"is_Debug(&{value});", [f"{name}: Debug" for name in scope.types])
    if is_async or not output or "'" in output:
        parameters = scope.lifetimes + scope.types
        for free in parameters:
            others = [f"{parameter}: 'static" for parameter in parameters if parameter != free]
            yield f"does not capture {free}", function(scope, inputs, f"is_static({value});", others)
        for (label, kind), name, text in zip(body["sig"]["inputs"], names, types):
            if reference := kind.get("borrowed_ref"):
                borrow = "&mut " if reference["is_mutable"] else "&"
                owner = text.split(" ", 2 if reference["is_mutable"] else 1)[-1]
                steps = f"let result; let mut owner: Box<{owner}> = make(); let {name} = {borrow}*owner; result = {value};"
                yield f"may be dropped after `{label}`", function(scope, inputs, steps)


def of_type(docs: Docs, path: str, kind: str, body: Json) -> Probes:
    scope = Scope(docs)
    scope.declare(body["generics"])
    parameters = scope.lifetimes + scope.types
    this = f"{path}<{', '.join(parameters)}>"
    yield from auto_traits(scope, f"value: &{this}", "*value")
    if kind == "enum":
        variants = " | ".join(f"{path}::{docs[variant]['name']} {{ .. }}" for variant in body["variants"])
        yield "has no other variant", function(scope, f"value: {this}", f"match value {{ {variants} => {{}} }}")
    elif isinstance(body["kind"], dict) and None not in (fields := body["kind"].get("tuple", [None])):
        yield "can be built", function(scope, "", f"let _: {this} = {path}({'make(),' * len(fields)});")

    for lifetime, name in itertools.product(scope.lifetimes, scope.types):
        yield f"implies {name}: {lifetime}", function(scope, f"_: {this}", f"let _: Option<&{lifetime} {name}> = None;")

    # Each parameter in turn holds a borrow.
    for varied in parameters:

        def borrowing(lifetime: str) -> str:
            # A type that lives for 'a cannot be behind a reference that lives longer.
            others = {one: "'a" if one[0] == "'" and varied[0] != "'" else "'static" for one in parameters}
            chosen = others | {varied: lifetime}
            arguments = [life if one[0] == "'" else f"Borrow<{life}>" for one, life in chosen.items()]
            return f"{path}<{', '.join(arguments)}>"

        short, long = borrowing("'a"), borrowing("'static")
        yield f"is covariant in {varied}", f"fn probe<'a>(value: {long}) -> {short} {{ value }}"
        steps = "let value; let owner = 0; value = lend(&owner);"
        yield f"may be dropped after {varied}", f"fn lend<'a>(_: &'a u8) -> {short} {{ loop {{}} }} fn probe() {{ {steps} }}"


def of_impl(docs: Docs, impl: Json) -> Probes:
    def scope_of_impl() -> Scope:
        scope = Scope(docs)
        scope.declare(impl["generics"])
        scope.self_type = scope.named(impl["for"])
        return scope

    scope = scope_of_impl()
    members = [docs[member] for member in impl["items"]]
    if not impl["trait"]:
        for member in members:
            path = f"<{scope.self_type}>::{member['name']}"
            if "function" in member["inner"]:
                yield from ((f"{path} {question}", code) for question, code in of_function(scope_of_impl(), path, member))
            else:
                yield f"{path} exists", function(scope, "", f"let _: {scope.type(member['inner']['assoc_const']['type'])} = {path};")
        return
    trait = scope.named({"resolved_path": impl["trait"]})
    if trait.split("::")[-1] in ("Drop", "Unpin", "StructuralPartialEq"):
        return
    checks = "".join(
        f"let _: Option<&{scope.type(alias['type'])}> = None::<&<{scope.self_type} as {trait}>::{member['name']}>;"
        for member in members
        if (alias := member["inner"].get("assoc_type"))
    )
    parameters, where = scope.header([f"Subject: {trait}"])
    # An operator's right side defaults to `Self`, which must then be sized.
    subject = "Subject" if trait.startswith("std::ops::") else "Subject: ?Sized"
    needs = f"fn needs{parameters[:-1]}{',' * (parameters != '<>')} {subject}>() {where} {{}}"
    turbofish = ", ".join([*scope.types, scope.self_type])
    yield f"{scope.self_type} implements {trait}", needs + function(scope, f"_: &{scope.self_type}", f"needs::<{turbofish}>(); {checks}")


def of_crate(docs: Docs) -> Probes:
    impls = set()
    for item_id, path in docs.public.items():
        ((kind, body),) = docs[item_id]["inner"].items()
        found: list[tuple[str, Probes]] = []
        if kind == "function":
            found.append((path, of_function(Scope(docs), path, docs[item_id])))
        elif kind in ("struct", "enum"):
            found.append((path, of_type(docs, path, kind, body)))
            impls.update(body["impls"])
        elif kind == "trait":
            impls.update(body["implementations"])
            for method in (docs[member] for member in body["items"] if "function" in docs[member]["inner"]):
                scope = Scope(docs)
                scope.types, scope.bounds = ["This"], [f"This: {path} + ?Sized"]
                found.append((f"{path}::{method['name']}", of_function(scope, f"<This as {path}>::{method['name']}", method)))
        yield from ((f"{subject} {question}", code) for subject, probes in found for question, code in probes)
    for impl in (docs[impl]["inner"]["impl"] for impl in sorted(impls)):
        if not (impl["is_synthetic"] or impl["blanket_impl"]):
            try:
                yield from of_impl(docs, impl)
            except Unnameable:
                # Nor could a user name it. An inherent method must not go unasked, though.
                if not impl["trait"]:
                    raise
