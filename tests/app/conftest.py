import pytest
from brainmri_app.application import apply_theme
from brainmri_app.window import MainWindow
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QFileDialog


class User:
    """Works the real widgets with the mouse and the keys."""

    def __init__(self, qtbot, monkeypatch):
        self.qtbot, self._monkeypatch = qtbot, monkeypatch
        self.start()

    def start(self):
        self.window = MainWindow()
        self.qtbot.addWidget(self.window, before_close_func=lambda window: window.session.unsaved.clear())
        self.window.resize(1366, 768)
        self.window.show()
        self.window.activateWindow()
        self.qtbot.waitUntil(self.window.isActiveWindow)
        self.session, self.viewer = self.window.session, self.window.viewer

    @property
    def reading(self):
        return self.session.reading

    def until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=90_000)

    def settle(self):
        lanes = (self.session.finding, self.session.loading, self.session.analysis, self.session.tasks)
        self.until(lambda: not any(lane.busy for lane in lanes) and (self.reading is None or self.reading.findings))

    def open(self, *paths):
        self.session.open_paths(paths)
        self.settle()

    def key(self, key, modifier=Qt.NoModifier):
        self.qtbot.keyClick(self.viewer.active, key, modifier)

    def press(self, button):
        self.qtbot.mouseClick(button, Qt.LeftButton)

    def choose(self, box, text):
        box.setCurrentText(text)
        box.activated.emit(box.currentIndex())
        box.textActivated.emit(text)

    def drag(self, *points, pane=0, button=Qt.LeftButton, modifier=Qt.NoModifier):
        """Through points of the slice; a single point is a click."""
        own = self.viewer.panes[pane]
        first, *rest = (QPoint(*own.position_of(point).round().astype(int).tolist()) for point in points)
        self.qtbot.mousePress(own.viewport(), button, modifier, first)
        for place in rest:
            self.qtbot.mouseMove(own.viewport(), place)
        self.qtbot.mouseRelease(own.viewport(), button, modifier, [first, *rest][-1])

    def with_file(self, command, path):
        for name in ("getOpenFileName", "getSaveFileName"):
            self._monkeypatch.setattr(QFileDialog, name, lambda *_: (str(path), ""))
        self.window.commands[command].trigger()
        self.settle()


@pytest.fixture(scope="session")
def theme(qapp):
    apply_theme(qapp)


@pytest.fixture
def user(theme, qtbot, monkeypatch):
    return User(qtbot, monkeypatch)
