"""Ways to compile for a test that picks its own back end."""

from functools import cache


@cache
def compile_text(text, backend, name="Program"):
    """The Python module for source text, as if it were the file `name`.hb."""
    from hbc.loading import load_module
    from hbc.syntax import parse_text

    return load_module(parse_text(text, f"{name}.hb"), backend)


@cache
def shipped_class(name, backend):
    from hbc.loading import load

    return getattr(load(name, backend), name)
