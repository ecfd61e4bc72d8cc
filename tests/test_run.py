"""run.py, on a copy beside an empty project. pip's installing is replaced, as it needs a package index."""

import importlib.util
import shutil
import subprocess
import sys
import sysconfig
import venv

import pytest
from support import ROOT


@pytest.fixture
def script(tmp_path, monkeypatch):
    shutil.copy(ROOT / "run.py", tmp_path)
    (tmp_path / "pyproject.toml").touch()
    (tmp_path / ".python-version").write_text(sysconfig.get_python_version())
    spec = importlib.util.spec_from_file_location("run_copy", tmp_path / "run.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.installs, module.pip_ends_with = 0, 0
    real_run = subprocess.run

    def run(command, **options):
        if "--clear" in command:
            made = real_run([*command, "--without-pip"], **options)
            (next(module.ENVIRONMENT.rglob("site-packages")) / "pip.py").touch()
            return made
        if "install" not in command:
            return real_run(command, **options)
        real_run([command[0], "-m", "pip"], check=True)
        module.installs += 1
        if module.pip_ends_with is KeyboardInterrupt:
            raise KeyboardInterrupt
        return subprocess.CompletedProcess(command, module.pip_ends_with)

    monkeypatch.setattr(subprocess, "run", run)
    return module


def test_a_venv_without_pip_is_made_again_and_then_left_alone(script):
    venv.create(script.ENVIRONMENT)
    script.set_up("")
    script.set_up("")
    assert script.installs == 1


def test_a_venv_whose_python_has_gone_is_made_again(script):
    script.set_up("")
    script.PYTHON.unlink()
    script.set_up("")
    assert script.installs == 2


def test_another_python_is_looked_for_where_this_one_is_of_the_wrong_version(script, tmp_path, monkeypatch):
    (tmp_path / f"python{script.VERSION}").symlink_to(sys.executable)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(sys, "executable", "/bin/false")
    assert script.right_python() == [f"python{script.VERSION}"]


def test_without_the_right_python_the_old_venv_is_neither_used_nor_lost(script):
    script.set_up("")
    script.VERSION = "3.99"
    with pytest.raises(SystemExit, match="needs Python 3.99"):
        script.set_up("")
    assert (script.installs, script.PYTHON.exists()) == (1, True)


@pytest.mark.parametrize(("ending", "is_kept"), [(KeyboardInterrupt, False), (-9, False), (1, True)])
def test_only_an_interrupted_install_costs_the_venv(script, ending, is_kept):
    script.set_up("")
    (script.ENVIRONMENT / "package").touch()
    script.pip_ends_with = ending
    with pytest.raises((KeyboardInterrupt, SystemExit)):
        script.set_up("[test]")
    script.pip_ends_with = 0
    script.set_up("")
    assert (script.ENVIRONMENT / "package").exists() == is_kept
