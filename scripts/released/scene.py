"""A temporary folder and a mock server to run a release in, as tests/released/scene.rs has."""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from server import Server

Json = dict[str, Any]
# Variables, files or objects, by name.
Texts = dict[str, str]


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def write_json(path: Path, value: object) -> None:
    write(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


class Scene:
    def __init__(
        self, program: Path, inputs: Path | None = None, objects: Texts | None = None
    ) -> None:
        self.program = program
        self.temporary = tempfile.TemporaryDirectory()
        self.root = Path(self.temporary.name).resolve()
        self.work, self.data = self.root / "work", self.root / "data"
        self.work.mkdir()
        if inputs:
            shutil.copytree(inputs, self.work, dirs_exist_ok=True)
        self.server = Server(dict(objects or {}))

    def run(
        self, command: str, env: Texts | None = None, exits: int | None = None
    ) -> subprocess.CompletedProcess[str]:
        variables = {
            "UPSTATE_DATA_DIR": str(self.data),
            "XDG_DATA_DIRS": str(self.data),
            "HTTP_PROXY": f"http://127.0.0.1:{self.server.server_port}",
            "AWS_EC2_METADATA_DISABLED": "true",
            "CHECKPOINT_DISABLE": "1",
            "USER": "someone",
        }
        for name, value in (env or {}).items():
            variables[name] = value.replace("{root}", str(self.root))
        ran = subprocess.run(
            [self.program, *command.split()],
            cwd=self.work,
            env=variables,
            input="",
            capture_output=True,
            text=True,
        )
        if exits is not None and ran.returncode != exits:
            raise RuntimeError(f"{command} exited with {ran.returncode}:\n{ran.stdout}{ran.stderr}")
        return ran

    def without_root(self, text: str) -> str:
        return text.replace(str(self.root), "{root}")
