"""Follows a page of the manual as a reader would. CONTRIBUTING.md has the rules."""

import io
import os
import re
import shlex
import subprocess
import sysconfig
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

from kerode.cli import main

BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"[Ss]ave [^:`]*as\s`(\S+)`:\n\n\Z")
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
SHELL_SYNTAX = re.compile(r"[|<>&;$*]")


def has_examples(page):
    kinds = {block[1] for block in BLOCK.finditer(page.read_text("utf-8"))}
    return bool(kinds & {"python", "console"})


def follow(page):
    """Run the examples in the current folder. Gives the page with their new output."""
    text, names = page.read_text("utf-8"), {"__name__": "__main__"}
    printed, printed_until = "", 0

    def run(block):
        nonlocal printed, printed_until
        kind, body = block.groups()
        if file := FILE_NAME.search(text, 0, block.start()):
            Path(file[1]).write_text(body, "utf-8")
        elif kind == "python":
            # Blank lines make a traceback point at the page's own line.
            source = "\n" * text.count("\n", 0, block.start(2)) + body
            with redirect_stdout(io.StringIO()) as output:
                exec(compile(source, page, "exec"), names)
            printed, printed_until = output.getvalue(), block.end()
        elif kind == "text" and text[printed_until : block.start()].isspace():
            body = _cut_like(body, printed)
        elif kind == "console":
            body = COMMAND.sub(
                lambda old: f"$ {old[1]}\n{_cut_like(old[2], _output_of(old[1]))}", body
            )
        return f"```{kind}\n{body}```"

    return BLOCK.sub(run, text)


def _output_of(command):
    """A plain kerode command runs in this process, which saves its start-up."""
    if command.startswith("kerode ") and not SHELL_SYNTAX.search(command):
        output, code = io.StringIO(), 0
        with redirect_stdout(output), redirect_stderr(output):
            try:
                main(shlex.split(command.replace("\\\n", ""), comments=True)[1:])
            except SystemExit as stop:
                code = stop.code
        printed = output.getvalue()
    else:
        path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
        done = subprocess.run(
            ["bash", "-c", f"exec 2>&1; {command}"],
            env={**os.environ, "PATH": path},
            stdout=subprocess.PIPE,
            text=True,
        )
        code, printed = done.returncode, done.stdout
    assert not code, f"$ {command}\n{printed}"
    return printed


def _cut_like(shown, printed):
    """As much as the page shows: nothing, all, or the lines around its '...'."""
    old, new = shown.splitlines(), [line.rstrip() for line in printed.splitlines()]
    assert new or not old, f"The page shows output, but none was printed:\n{shown}"
    if "..." in old:
        head = old.index("...")
        new = [*new[:head], "...", *new[len(new) - (len(old) - head - 1) :]]
    return "".join(f"{line}\n" for line in new if old)
