"""What MkDocs needs beside its plug-ins: generated pages, and links that leave docs/.

The pages are also read in the repository, so they link to its other files by relative path. Each file
that is so linked joins the site under `repository/`, and the link is bent to it.
"""

import posixpath
import re
import subprocess
import sys
from pathlib import Path

from mkdocs.structure.files import File

from drivegaze import plugins

ROOT = Path(__file__).parents[1]
OUTSIDE = "repository/"
IN_NAV = ("CONTRIBUTING.md", "CHANGELOG.md", "results/LEADERBOARD.md")
LINK = re.compile(r"(?<=\]\()(?!\w+:)[^)#\s]+")


def site_path(path):
    """Where a file of the repository lies in the site."""
    return path.removeprefix("docs/") if path.startswith("docs/") else OUTSIDE + path


def repository_path(path):
    """Where a file of the site lies in the repository."""
    return path.removeprefix(OUTSIDE) if path.startswith(OUTSIDE) else f"docs/{path}"


def target(page, link):
    """The path in the repository that a link of `page`, another such path, leads to."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(page), link))


def on_files(files, config):
    waiting = [*IN_NAV, *(repository_path(file.src_uri) for file in files.documentation_pages())]
    seen = set()
    while waiting:
        path = waiting.pop()
        if path in seen or path.startswith("../") or not (ROOT / path).is_file():
            continue  # MkDocs reports a link to nothing
        seen.add(path)
        if not path.startswith("docs/"):
            files.append(File.generated(config, site_path(path), abs_src_path=str(ROOT / path)))
        if path.endswith(".md"):
            waiting += [target(path, link) for link in LINK.findall((ROOT / path).read_text("utf-8"))]
    return files


def commands():
    """Typer's own account of every command, without its opening list, whose lines it cuts short."""
    command = [sys.executable, "-X", "utf8", "-m", "typer", "drivegaze.cli", "utils", "docs"]
    text = subprocess.check_output([*command, "--name", "drivegaze"], encoding="utf-8")
    return text[text.index("\n## ") :]


def plugin_names():
    """A constant is shown though it has no docstring, but such a member of a class is not."""

    def block(name):
        is_class = isinstance(getattr(plugins, name), type)
        return f"::: drivegaze.plugins.{name}\n    options: {{show_if_no_docstring: {not is_class}}}"

    return "\n\n".join(map(block, sorted(plugins.__all__, key=str.lower)))


GENERATED = {"<!-- commands -->": commands, "<!-- plug-in names -->": plugin_names}


def on_page_markdown(markdown, page, **_):
    here = page.file.src_uri

    def bent(link):
        there = site_path(target(repository_path(here), link[0]))
        return posixpath.relpath(there, posixpath.dirname(here) or ".")

    markdown = LINK.sub(bent, markdown)
    for mark, generate in GENERATED.items():
        if mark in markdown:
            markdown = markdown.replace(mark, generate())
    return markdown
