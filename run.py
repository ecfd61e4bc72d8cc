"""Sets up .venv beside this file if it is missing, broken or out of date, and runs brainmri from it.

python run.py [PATH...]     the viewer, or any subcommand
python run.py test          the tests
python run.py benchmark     the benchmarks, with their peers
python run.py build         the stand-alone application, in dist/
"""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
VERSION = (ROOT / ".python-version").read_text().strip()
# It is there while pip works. Found later, it means that pip was stopped, perhaps half-way through a package.
UNFINISHED = ENVIRONMENT / "unfinished"
# For each task: the extras that it needs, and the arguments to Python.
TASKS = {
    "test": ("[test]", ["-m", "pytest"]),
    "benchmark": ("[peers,train]", [str(ROOT / "tests/benchmarks/run.py")]),
    "build": ("[build,test]", [str(ROOT / "installer/build.py")]),
}


def is_right_python(command: list[str], importing: str = "venv") -> bool:
    check = f"import sys, {importing}; sys.exit(not sys.version.startswith('{VERSION}.'))"
    try:
        return subprocess.run([*command, "-c", check], capture_output=True, cwd=ROOT).returncode == 0
    except OSError:
        return False


def right_python() -> list[str]:
    """This Python if it is of the version that the libraries have builds for; or else another that is."""
    for command in ([sys.executable], [f"python{VERSION}"], ["py", f"-{VERSION}"]):
        if is_right_python(command):
            return command
    sys.exit(f"brainmri needs Python {VERSION}. Install it, beside any other version, and run this again.")


def is_sound() -> bool:
    """Whether .venv can be installed into."""
    has_settings = (ENVIRONMENT / "pyvenv.cfg").exists()
    return has_settings and not UNFINISHED.exists() and is_right_python([str(PYTHON)], importing="pip")


def set_up(extras: str) -> None:
    digest = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + f"{ROOT}{VERSION}{extras}".encode()).hexdigest()
    stamp = ENVIRONMENT / f"installed-{digest[:16]}"
    if stamp.exists() and PYTHON.exists() and not UNFINISHED.exists():
        return
    print("Setting up .venv. The first time, this takes a few minutes.", flush=True)
    if not is_sound():
        subprocess.run([*right_python(), "-m", "venv", "--clear", ENVIRONMENT], check=True, cwd=ROOT)
    UNFINISHED.touch()
    status = subprocess.run([PYTHON, "-m", "pip", "install", "--quiet", "--editable", f"{ROOT}{extras}"]).returncode
    if status >= 0:  # pip ended by itself, and so undid what it could not finish
        UNFINISHED.unlink()
    if status:
        sys.exit("The packages could not be installed. Put right what pip says above, and run this again.")
    stamp.touch()


def main(arguments: list[str]) -> int:
    task = arguments.pop(0) if arguments and arguments[0] in TASKS else ""
    extras, command = TASKS.get(task, ("", ["-m", "brainmri_app"]))
    set_up(extras)
    return subprocess.run([str(PYTHON), *command, *arguments], cwd=ROOT if task else None).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
