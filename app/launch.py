"""The `brainmri` command: a subcommand, or the viewer."""

import ctypes
import gc
import os
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from brainmri_core.cli import COMMANDS
from brainmri_core.version import __version__

if TYPE_CHECKING:  # the command line does not wait for Qt
    from PySide6.QtWidgets import QApplication

    from .window import MainWindow

LINUX_PACKAGES = (
    "libegl1 libgl1 libglib2.0-0 libfontconfig1 libdbus-1-3 libxkbcommon-x11-0 libxcb-cursor0 libxcb-icccm4 "
    "libxcb-keysyms1 libxcb-shape0 libxcb-image0 libxcb-render-util0"
)


def why_no_window() -> str:
    """On Linux, Qt aborts the process where a display or a library is missing. This says what to do instead."""
    platform = os.environ.get("QT_QPA_PLATFORM", "")
    if sys.platform != "linux":
        return ""
    if not (platform or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        return "there is no display. Use a desktop or `ssh -X`, or work without a window: brainmri analyze --help"
    uses_x11 = platform == "xcb" or not (platform or os.environ.get("WAYLAND_DISPLAY"))
    spec = find_spec("PySide6")
    plugin = Path(spec.origin or "").parent / "Qt/plugins/platforms/libqxcb.so" if spec else None
    try:
        import PySide6.QtWidgets  # noqa: F401

        if uses_x11 and plugin and plugin.exists():
            ctypes.CDLL(str(plugin))
    except (ImportError, OSError) as error:
        return f"Qt needs a system library ({error}). On Debian or Ubuntu: sudo apt install {LINUX_PACKAGES}"
    return ""


def start_viewer(paths: Sequence[Path]) -> tuple[QApplication, MainWindow]:
    """Open the window, in a process that is set up for a quick start and little memory."""
    os.environ.setdefault("NUMPY_MADVISE_HUGEPAGE", "0")  # else a mostly empty mask takes memory for all its voxels
    gc.disable()  # what is made here lasts until the end, and would be searched again and again for nothing
    from .application import open_window

    opened = open_window(paths)
    gc.freeze()
    gc.enable()
    return opened


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    if list(arguments) == ["--version"]:
        print(f"brainmri {__version__}")
        return 0
    if arguments and (arguments[0] in COMMANDS or arguments[0].startswith("-")):
        from brainmri_core.cli.main import main as run_command

        return run_command(arguments)
    if problem := why_no_window():
        print(f"brainmri: {problem}", file=sys.stderr)
        return 2
    application, _window = start_viewer([Path(argument) for argument in arguments])
    return application.exec()
