"""Reads the releases of a git repository. It may be bare."""

import re
import subprocess
from functools import cached_property
from pathlib import Path


class Clone:
    def __init__(self, path: Path) -> None:
        self.path = path

    @cached_property
    def releases(self) -> list[str]:
        """The stable releases, oldest first, without the tag's `v`."""
        tags = self._git("tag", "--sort=version:refname").split()
        return [tag[1:] for tag in tags if re.fullmatch(r"v\d+\.\d+\.\d+", tag)]

    def files(self, release: str, *paths: str) -> dict[str, str]:
        """The blob of each file at or under `paths`."""
        rows = self._git("ls-tree", "-r", f"v{release}", "--", *paths).splitlines()
        return {path: info.split()[2] for info, path in (row.split("\t") for row in rows)}

    def text(self, blob: str) -> str:
        return self._git("cat-file", "blob", blob)

    def texts(self, blobs: list[str]) -> list[str]:
        """Like `text`, with one process for all."""
        output = self._run("cat-file", "--batch", stdin="".join(f"{it}\n" for it in blobs))
        texts, header = [], 0
        for _ in blobs:
            start = output.index(b"\n", header) + 1
            end = start + int(output[header:start].split()[2])
            texts.append(output[start:end].decode())
            header = end + 1
        return texts

    def _git(self, *arguments: str) -> str:
        return self._run(*arguments).decode()

    def _run(self, *arguments: str, stdin: str = "") -> bytes:
        command = ["git", "-C", str(self.path), *arguments]
        return subprocess.run(
            command, input=stdin.encode(), stdout=subprocess.PIPE, check=True
        ).stdout
