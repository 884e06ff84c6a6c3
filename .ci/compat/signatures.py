"""Turns rustdoc's JSON back into Rust that another crate can write."""

from typing import Any

Json = Any


class Unnameable(Exception):
    """The type is opaque or private."""


class Docs:
    """A crate's items, and the path by which a user reaches each."""

    def __init__(self, json: Json):
        self.index, self.foreign = json["index"], json["paths"]
        self.public: dict[int, str] = {}
        self.walk(json["root"], "tokio")

    def __getitem__(self, item_id: int) -> Json:
        return self.index[str(item_id)]

    def walk(self, item_id: int, path: str) -> None:
        if str(item_id) not in self.index:
            return
        self.public.setdefault(item_id, path)
        for child in map(self.__getitem__, self[item_id]["inner"].get("module", {}).get("items", [])):
            use = child["inner"].get("use")
            self.walk(*((use["id"], f"{path}::{use['name']}") if use else (child["id"], f"{path}::{child['name']}")))

    def path_of(self, item_id: int) -> str:
        if item_id in self.public:
            return self.public[item_id]
        crate, *modules, name = self.foreign.get(str(item_id), {"path": ["tokio", ""]})["path"]
        if crate == "tokio":
            raise Unnameable
        if crate not in ("core", "alloc", "std"):
            return f"{crate}::{name}"
        # rustdoc gives the module that defines an item, which is often private.
        depth = 1 if modules[0] != "os" else 2 if modules[1] == "fd" else 3
        return "::".join(["std", *modules[:depth], name])


class Scope:
    """The generic parameters and bounds of one item and its `impl`."""

    def __init__(self, docs: Docs):
        self.docs = docs
        self.lifetimes: list[str] = []
        self.types: list[str] = []
        self.projections: list[str] = []
        self.bounds: list[str] = []
        self.self_type = "This"
        self.is_naming = False

    def declare(self, generics: Json) -> list[str]:
        """Adds parameters, and returns those that a turbofish takes."""
        before = len(self.types)
        for parameter in generics["params"]:
            ((kind, body),) = parameter["kind"].items()
            if kind == "lifetime":
                self.lifetimes.append(parameter["name"])
            elif not body["is_synthetic"]:
                self.types.append(parameter["name"])
                self.bind(parameter["name"], body["bounds"])
        declared = self.types[before:]
        for predicate in generics["where_predicates"]:
            if bound := predicate.get("bound_predicate"):
                self.bind(self.type(bound["type"]), bound["bounds"])
        return declared

    def bind(self, subject: str, bounds: Json) -> None:
        for bound in map(self.bound, bounds):
            self.bounds.append(f"{subject}: {bound}")
            if bound == "std::future::Future":
                self.projections.append(f"{subject}::Output")

    def header(self, more_bounds: list[str]) -> tuple[str, str]:
        """The `<...>` and the `where` clause."""
        return f"<{', '.join(self.lifetimes + self.types)}>", f"where {', '.join(self.bounds + more_bounds)}"

    def named(self, kind: Json) -> str:
        """The type, with a new parameter for each elided lifetime and each `impl Trait`."""
        self.is_naming = True
        text = self.type(kind)
        self.is_naming = False
        return text

    def lifetime(self, name: str | None) -> str:
        if self.is_naming and name in (None, "'_"):
            name = f"'l{len(self.lifetimes)}"
            self.lifetimes.append(name)
        return name or "'_"

    def bound(self, bound: Json) -> str:
        if trait := bound.get("trait_bound"):
            return ("?" if trait["modifier"] == "maybe" else "") + self.path(trait["trait"])
        return bound["outlives"]

    def path(self, path: Json) -> str:
        name, arguments = self.docs.path_of(path["id"]), path["args"] or {}
        if call := arguments.get("parenthesized"):
            was_naming, self.is_naming = self.is_naming, False
            text = f"{name}({', '.join(map(self.type, call['inputs']))}) -> {self.type(call['output'])}"
            self.is_naming = was_naming
            return text
        angled = arguments.get("angle_bracketed", {"args": [], "constraints": []})
        listed = [self.lifetime(one["lifetime"]) if "lifetime" in one else self.type(one["type"]) for one in angled["args"]]
        listed += [f"{one['name']} = {self.type(one['binding']['equality']['type'])}" for one in angled["constraints"]]
        return f"{name}<{', '.join(listed)}>" if listed else name

    def type(self, kind: Json) -> str:
        match next(iter((kind or {"tuple": []}).items())):
            case "resolved_path", path:
                return self.path(path)
            case "generic" | "primitive", name:
                return self.self_type if name == "Self" else name
            case "borrowed_ref", to:
                return f"&{self.lifetime(to['lifetime'])} {'mut ' * to['is_mutable']}{self.type(to['type'])}"
            case "tuple", members:
                return f"({''.join(self.type(member) + ',' for member in members)})"
            case "slice", member:
                return f"[{self.type(member)}]"
            case "array", array:
                return f"[{self.type(array['type'])}; {array['len']}]"
            case "dyn_trait", dyn:
                traits = [self.path(one["trait"]) for one in dyn["traits"]]
                return f"(dyn {' + '.join(traits + [dyn['lifetime']] * bool(dyn['lifetime']))})"
            case "qualified_path", path:
                return f"{self.type(path['self_type'])}::{path['name']}"
            case "impl_trait", bounds if self.is_naming:
                name = f"Impl{len(self.types)}"
                self.types.append(name)
                self.bind(name, bounds)
                return name
        raise Unnameable
