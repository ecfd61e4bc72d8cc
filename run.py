"""Sets up .venv beside this file if it is missing or out of date, and runs brainmri from it.

python run.py [PATH...]     the viewer, or any subcommand
python run.py test          the tests
python run.py benchmark     the benchmarks, with their peers
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
# For each task: the extras that it needs, and the arguments to Python.
TASKS = {
    "test": ("[test]", ["-m", "pytest"]),
    "benchmark": ("[peers,train]", [str(ROOT / "tests/benchmarks/run.py")]),
}


def set_up(extras: str) -> None:
    digest = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + f"{ROOT}{extras}".encode()).hexdigest()
    stamp = ENVIRONMENT / f"installed-{digest[:16]}"
    if stamp.exists():
        return
    print("Setting up .venv. The first time, this takes a few minutes.", flush=True)
    if not PYTHON.exists():
        venv.create(ENVIRONMENT, with_pip=True)
    subprocess.run([PYTHON, "-m", "pip", "install", "--quiet", "--editable", f"{ROOT}{extras}"], check=True)
    stamp.touch()


def main(arguments: list[str]) -> int:
    task = arguments.pop(0) if arguments and arguments[0] in TASKS else ""
    extras, command = TASKS.get(task, ("", ["-m", "brainmri_app"]))
    set_up(extras)
    return subprocess.run([str(PYTHON), *command, *arguments], cwd=ROOT if task else None).returncode


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("brainmri needs Python 3.11 or newer.")
    sys.exit(main(sys.argv[1:]))
