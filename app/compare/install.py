"""The Compare layout, its panel and its commands, as the window takes them in.

Registration and the plot need libraries that are slow to import, so the rest of this package loads on first use.
"""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from ..commands import Command
from ..shell import Shell
from ..view.layouts import Layout, View
from ..view.viewer import Viewer
from ..widgets import column
from .nudges import NUDGES

if TYPE_CHECKING:
    from .panel import ComparePanel
    from .state import FollowUp

NAME, TITLE = "compare", "Compare"


class CompareTab(QWidget):
    """It holds the panel, once that has been shown. Nothing is compared while neither it nor the layout is on show."""

    def __init__(self, shell: Shell, viewer: Viewer) -> None:
        super().__init__()
        self._shell, self._viewer = shell, viewer
        self._panel: ComparePanel | None = None
        shell.layout_changed.connect(self._follow_visibility)

    @property
    def panel(self) -> ComparePanel:
        if self._panel is None:
            from .panel import ComparePanel

            self._panel = ComparePanel(self._shell)
            self._panel.follow_up.changed.connect(self._redraw)
            self.setLayout(column(self._panel))
        return self._panel

    @property
    def follow_up(self) -> FollowUp:
        return self.panel.follow_up

    def _redraw(self) -> None:
        if self._shell.layout_name == NAME:
            self._viewer.redraw()

    def _follow_visibility(self) -> None:
        wanted = self.isVisible() or self._shell.layout_name == NAME
        if wanted or self._panel is not None:
            self.follow_up.set_wanted(wanted)

    def showEvent(self, event: QShowEvent) -> None:
        self._follow_visibility()

    def hideEvent(self, event: QHideEvent) -> None:
        self._follow_visibility()


class Compare(Layout):
    name, title = NAME, TITLE

    def __init__(self, shell: Shell, tab: CompareTab) -> None:
        self._commands, self._tab = shell.commands, tab

    def views(self) -> list[View]:
        from .views import compare_views

        switches = {name: self._commands[name].isChecked() for name in ("flick", "difference", "as_scanned")}
        return compare_views(self._tab.follow_up, **switches)


def install(shell: Shell, viewer: Viewer) -> CompareTab:
    tab = CompareTab(shell, viewer)

    def show_layout() -> None:
        if shell.layout_name != NAME:
            shell.commands[NAME].trigger()

    def switched(on: bool) -> None:
        if on:
            show_layout()
        if shell.layout_name == NAME:
            viewer.redraw()

    def pair() -> None:
        show_layout()
        tab.panel.ask_for_pair()

    def nudge(name: str) -> None:
        if shell.layout_name == NAME:  # nothing is moved unseen
            tab.panel.alignment.nudge(NUDGES[name])

    switch = partial(Command, run=switched, switch=False)
    shell.add_commands(
        "Follow-up",
        [Command(name="pair", text="Pair with another study…", run=pair)],
    )
    shell.add_commands(
        "Follow-up",
        [
            switch(name="flick", text="Flick", keys="V", tip="The prior and the current scan change places."),
            switch(name="difference", text="Difference", keys="J", tip="What is brighter or darker than before."),
            switch(name="as_scanned", text="Prior as scanned", tip="The prior's own slices, with its calipers."),
        ],
    )
    shell.add_commands(
        "Follow-up",
        [
            Command(name=name, text=own.text, run=partial(nudge, name), keys=own.keys, icon=own.icon, repeats=True)
            for name, own in NUDGES.items()
        ],
    )
    viewer.add_layout(Compare(shell, tab))
    shell.add_layout(NAME, TITLE, viewer, keys="4", icon="compare", tab=TITLE)
    shell.add_panel(TITLE, tab)
    return tab
