"""Records a release. `scripts/record-release` runs this with CHECKOUT and FOLDER."""

import os
import sys
from pathlib import Path

import formats
import inputs
import journals
import options
import reports
from scene import write

checkout, folder = (Path(argument).resolve() for argument in sys.argv[1:])
if folder.exists():
    sys.exit(f"{folder} is already recorded, and a recording never changes")
program = checkout / "target/debug/upstate"

inputs.gather(checkout, program, folder / "inputs")
options.record(program, folder / "options.json")
reports.record(program, folder / "inputs", folder / "reports")
journals.record(program, folder / "inputs", folder / "journals")
formats.record(checkout, program, os.environ["UPSTATE_PROVIDERS"], folder)
write(folder / "corrections.toml", "# Deliberate departures from this release: see ../README.md.\n")
