import gc
import threading

import numpy as np
import pytest
from brainmri_app.application import apply_theme
from brainmri_app.state.jobs import Lane
from brainmri_app.window import MainWindow
from casework import StandIn
from PySide6.QtCore import QEvent, Qt, QTimer
from PySide6.QtWidgets import QApplication, QDialog, QFileDialog, QMessageBox
from support import write_dicom


class User:
    """Works one real window with the mouse and the keys."""

    def __init__(self, qtbot, monkeypatch, windows):
        self.qtbot, self._monkeypatch, self._windows = qtbot, monkeypatch, windows
        self.start()

    def start(self):
        """In a new window. One that is still open stays so."""
        self.window = MainWindow()
        self._windows.append(self.window)
        self.window.resize(1366, 730)
        self.window.show()
        self.session, self.viewer = self.window.session, self.window.viewer
        self.come_back()

    def come_back(self):
        self.window.activateWindow()
        self.until(self.window.isActiveWindow)

    def restart(self):
        assert self.window.close()
        self.start()

    def in_another_window(self):
        return User(self.qtbot, self._monkeypatch, self._windows)

    @property
    def reading(self):
        return self.session.reading

    def until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=40_000)

    def settle(self):
        """Wait for all but the worklist's background work."""
        session, background = self.session, self.window.background
        unhurried = (background.answering, background.drawing)

        def is_settled():
            lanes = (lane for lane in self.window.findChildren(Lane) if lane not in unhurried)
            timers = session.findChildren(QTimer, options=Qt.FindDirectChildrenOnly)
            return not any(lane.busy for lane in lanes) and not any(timer.isActive() for timer in timers)

        self.until(is_settled)

    def open(self, *paths):
        self.session.open_paths(paths)
        self.settle()

    def key(self, key, modifier=Qt.NoModifier):
        """To whichever widget has the keys."""
        self.qtbot.keyClick(QApplication.focusWidget() or self.window, key, modifier)

    def type(self, text):
        for letter in text:
            self.key(letter)

    def press(self, button):
        self.qtbot.mouseClick(button, Qt.LeftButton)

    def click_row(self, view, number):
        place = view.visualRect(view.model().index(number, 0)).center()
        self.qtbot.mouseClick(view.viewport(), Qt.LeftButton, pos=place)

    def choose(self, box, entry):
        """By its text, or by the key behind that."""
        index = max(box.findText(entry), box.findData(entry))
        assert index >= 0
        box.setCurrentIndex(index)
        box.activated.emit(index)
        box.textActivated.emit(box.currentText())

    def pick(self, menu, text):
        menu.aboutToShow.emit()
        (action,) = (action for action in menu.actions() if action.text().startswith(text))
        action.trigger()

    def override(self, verdict):
        self.pick(self.window.sign_off.override.menu(), verdict)

    def command(self, name):
        self.window.commands[name].trigger()

    def dialog(self, command):
        """Run a command, and give the dialog that it opens."""
        before = set(self.window.findChildren(QDialog))
        self.command(command)
        (opened,) = set(self.window.findChildren(QDialog)) - before
        opened.activateWindow()
        self.until(opened.isActiveWindow)
        return opened

    def will_answer(self, answer):
        """Press this button of the next question. Gives a list, which then holds the question."""
        asked = []

        def press():
            box = QApplication.activeModalWidget()
            assert isinstance(box, QMessageBox)
            asked.append(box.text())
            next(button for button in box.buttons() if button.text().replace("&", "") == answer).click()

        QTimer.singleShot(0, press)
        return asked

    def will_choose_file(self, path):
        for name in ("getOpenFileName", "getSaveFileName"):
            self._monkeypatch.setattr(QFileDialog, name, lambda *_: (str(path), ""))

    def with_file(self, command, path):
        self.will_choose_file(path)
        self.command(command)
        self.settle()


@pytest.fixture(scope="session")
def theme(qapp):
    apply_theme(qapp)


@pytest.fixture
def user(theme, qtbot, monkeypatch, home):
    """A test fails if it leaves a widget outside its windows, or if background work fails unexpectedly."""
    windows, threads, before = [], set(threading.enumerate()), set(QApplication.topLevelWidgets())
    yield User(qtbot, monkeypatch, windows)
    for window in windows:
        for lane in window.findChildren(Lane):
            lane.close()
        window.hide()
        window.deleteLater()
    for thread in set(threading.enumerate()) - threads:
        if thread.is_alive():
            thread.join(30)
    QApplication.sendPostedEvents(None, QEvent.DeferredDelete)
    if set(QApplication.topLevelWidgets()) - before:  # it is slow, and seldom needed
        gc.collect()
    assert set(QApplication.topLevelWidgets()) <= before
    log = home / "logs" / "brainmri.log"
    assert not log.exists(), log.read_text()


def pytest_collection_modifyitems(items):
    for item in items:
        if "user" in item.fixturenames:
            item.add_marker(pytest.mark.filterwarnings("error"))
            # highdicom leaves the closing of its in-memory databases to the garbage collector.
            item.add_marker(pytest.mark.filterwarnings("ignore:unclosed database:ResourceWarning"))
            item.add_marker(pytest.mark.qt_log_level_fail("WARNING"))
            item.add_marker(pytest.mark.qt_log_ignore("This plugin does not support"))  # the offscreen one


def head_with_a_mass(slices, seed):
    """The stand-in for the model outlines its square, which runs through every slice."""
    pixels = np.random.default_rng(seed).integers(90, 110, (slices, 256, 256)).astype(np.uint16)
    pixels[:, 140:170, 150:180] = 900
    return pixels


@pytest.fixture
def stand_in(monkeypatch):
    return StandIn(monkeypatch)


@pytest.fixture
def patients(tmp_path, stand_in):
    """Three people's folders, each with a contrast T1 of three slices."""
    folders = [tmp_path / "patients" / name for name in ("Ames", "Brandt", "Castro")]
    for number, folder in enumerate(folders):
        tags = {"PatientName": f"{folder.name}^Pat", "PatientID": f"ID-{number + 11}", "SeriesDescription": "T1 post"}
        write_dicom(folder, head_with_a_mass(3, number), spacing=(0.9, 0.9), step=(0, 0, 5), **tags)
    return folders


@pytest.fixture
def two_series(tmp_path, stand_in):
    """One visit: a contrast T1 of six slices, and a FLAIR of every second one."""
    shared = {"StudyInstanceUID": "1.2.3", "FrameOfReferenceUID": "1.2.4", "spacing": (0.9, 0.9)}
    write_dicom(tmp_path / "visit/a", head_with_a_mass(6, 0), step=(0, 0, 5), SeriesDescription="T1 post", **shared)
    write_dicom(tmp_path / "visit/b", head_with_a_mass(3, 1), step=(0, 0, 10), SeriesDescription="FLAIR", **shared)
    return tmp_path / "visit"
