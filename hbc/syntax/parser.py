"""Runs the grammar, and words its refusals."""

from contextlib import suppress
from functools import cache
from pathlib import Path

from lark import Lark, Token, UnexpectedCharacters, UnexpectedInput, UnexpectedToken

from hbc.diagnostics import CompileError, Source, Span, error
from hbc.files import cache_folder
from hbc.limits import deep
from hbc.syntax import tree
from hbc.syntax.builder import Builder
from hbc.syntax.text import normalised, read_source

_comments: list[Token] = []
_WORDS = {"NAME": "a name", "_DEF": "`≔`", "_MAPS": "`↦`", "EQ": "`=`", "$END": "the end of the file"}
_OPERATORS = {"PLUS", "MINUS", "TIMES", "OVER", "COMPARE", "CIRCUMFLEX", "LSQB", "LPAR"}


@cache
def _grammar() -> Lark:
    text = Path(__file__).with_name("hb.lark").read_text(encoding="utf-8")
    options = {"parser": "lalr", "propagate_positions": True, "lexer_callbacks": {"COMMENT": _keep_comment}}
    with suppress(OSError):
        return Lark(text, cache=str(cache_folder() / "grammar.lark"), **options)
    return Lark(text, **options)


def _keep_comment(token: Token) -> Token:
    _comments.append(token)
    return token


def parse_file(path: Path) -> tree.Module:
    return parse(read_source(path))


def parse_text(text: str, path: str = "<text>") -> tree.Module:
    return parse(normalised(text, path))


@deep
def parse(source: Source) -> tree.Module:
    _comments.clear()
    try:
        parsed = _grammar().parse(source.text)
    except UnexpectedInput as failure:
        raise _refusal(failure, source) from None
    comments = {Span(source, token.start_pos or 0, token.end_pos or 0) for token in _comments}
    return Builder(source, sorted(comments, key=lambda span: span.start)).module(parsed)


def _refusal(failure: UnexpectedInput, source: Source) -> CompileError:
    if isinstance(failure, UnexpectedCharacters):
        span = Span(source, failure.pos_in_stream or 0, (failure.pos_in_stream or 0) + 1)
        hints = {"#": "a comment starts with `--`", '"': "a string ends on the line where it starts"}
        return error("E001", f"unexpected character {failure.char!r}", span, hints.get(failure.char, ""))
    assert isinstance(failure, UnexpectedToken)
    token, accepted = failure.token, set(failure.accepts or failure.expected)
    at_end = token.type == "$END"
    span = Span(source, (token.end_pos if at_end else token.start_pos) or 0, token.end_pos or 0)
    found = "the file ends here" if at_end else f"unexpected `{token[:40]}`"
    return error("E001", f"{found}; expected {_expected(accepted)}", span, _hint(token, accepted))


def _expected(accepted: set[str]) -> str:
    if "NUMBER" in accepted:
        return "a value"
    words = []
    if "TIMES" in accepted:
        words, accepted = ["an operator"], accepted - _OPERATORS - {"EQ", "_MAPS"}
    if "OPEN" in accepted:
        return " or ".join([*words, "a declaration (`open`, `def`, `fn`, `model` or `example`)"])
    named = {_WORDS.get(name) or f"`{_grammar().get_terminal(name).pattern.value}`" for name in accepted}
    return " or ".join(words + sorted(named - {"`²`"}))


def _hint(token: Token, accepted: set[str]) -> str:
    if token.type == "EQ" and "_DEF" in accepted:
        return "`=` compares; define with `≔` or `:=`"
    if token.type == "_DEF" and "_MAPS" in accepted and "TIMES" not in accepted:
        return "a `fn` is written `fn f(x) ↦ …`"
    if token.type in ("EQ", "COMPARE") and "TIMES" in accepted:
        return "comparisons do not chain: write `(a < b) · (b < c)`"
    if token.type in ("NAME", "NUMBER") and "TIMES" in accepted and token not in ("def", "fn", "model", "example"):
        return "a product needs its sign, `·` or `*`"
    return ""
