"""Write docs/reference.md from the docstrings of the public names: python scripts/remake_reference.py

It needs the rl extra, as some of those names come with it.
"""

import importlib
import inspect
import re
import textwrap
from functools import cache, cached_property
from pathlib import Path

from toolkit_gym import store

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
MODULES = [
    "toolkit_gym",
    "toolkit_gym.wrappers",
    "toolkit_agents",
    "toolkit_agents.solver",
    "toolkit_agents.learned",
    "toolkit_agents.gittins",
    "toolkit_eval",
    "toolkit_eval.analysis",
    "toolkit_eval.plots",
    "toolkit_eval.training",
]


def public_names(module):
    for name in getattr(module, "__all__", vars(module)):
        thing = getattr(module, name)
        is_its_own = hasattr(module, "__all__") or getattr(thing, "__module__", None) == module.__name__
        if is_its_own and not name.startswith("_") and not inspect.ismodule(thing):
            yield name, thing


def call_of(name, thing):
    """With no annotations, which would double its length."""
    if inspect.isclass(thing) and issubclass(thing, Exception):
        return name
    parameters = inspect.signature(thing).parameters.values()
    bare = [one.replace(annotation=inspect.Parameter.empty) for one in parameters if one.name != "self"]
    return f"{name}{inspect.Signature(bare)}".replace("<AutoresetMode.NEXT_STEP: 'NextStep'>", "'NextStep'")


def as_markdown(docstring):
    """Indented lists of names become bullets."""
    paragraphs = []
    for paragraph in inspect.cleandoc(docstring).split("\n\n"):
        paragraph = re.sub(r"^(Args|Attributes):\n", "", paragraph)
        if paragraph.startswith("    "):
            items = re.split(r"\n(?=\S)", textwrap.dedent(paragraph))
            paragraphs.append("\n".join(re.sub(r"^([\w, ]+):", r"- `\1`:", one_line(item)) for item in items))
        else:
            paragraphs.append(one_line(paragraph))
    return paragraphs


def one_line(text):
    return " ".join(text.split())


@cache
def names_in_the_manual():
    text = "".join(page.read_text(encoding="utf-8") for page in PAGE.parent.glob("*.md") if page != PAGE)
    return set(re.findall(r"(?:[.`]|def )([a-z]\w*)", text))


def members_of(kind):
    """Those that it defines and documents itself, and that the manual shows. The rest are internal."""
    for name, member in vars(kind).items():
        is_value = isinstance(member, property | cached_property)
        is_method = inspect.isfunction(member) or isinstance(member, classmethod)
        if (is_value or is_method) and member.__doc__ and name in names_in_the_manual():
            call = name if is_value else call_of(name, getattr(kind, name))
            yield f"- `.{call}`: {as_markdown(member.__doc__)[0]}"


def entry(name, thing):
    if not callable(thing):
        return [f"### {name}", f"`{thing!r}`"]
    members = list(members_of(thing)) if inspect.isclass(thing) else []
    return [
        f"### {name}",
        f"`{call_of(name, thing)}`",
        *as_markdown(thing.__doc__),
        *["\n".join(members)] * bool(members),
    ]


def reference():
    links = " · ".join(f"[{name}](#{name.replace('.', '')})" for name in MODULES)
    parts = ["# Reference", "The public names, from their docstrings.", links]
    for module in map(importlib.import_module, MODULES):
        parts += [f"## {module.__name__}", *as_markdown(module.__doc__)]
        parts += [part for name, thing in public_names(module) for part in entry(name, thing)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    store.write(PAGE, reference())
