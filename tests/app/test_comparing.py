"""The Compare layout and its tab. Outlines are painted, so that nothing rests on the network's."""

import threading

import numpy as np
import pytest
from movements import ball, write_visit
from PySide6.QtCore import Qt

from brainmri_core.display.compare import PriorView
from brainmri_core.review.outline import DRAWN, Outline

LEFT, RIGHT = (8, 150, 165), (8, 110, 85)


@pytest.fixture(scope="module")
def visits(tmp_path_factory):
    folder = tmp_path_factory.mktemp("visits")
    return {
        "prior": write_visit(folder / "prior", "20200115", prior=True),
        "current": write_visit(folder / "current", "20200715"),
        "stranger": write_visit(folder / "stranger", "20200301", prior=True, patient="P-88301"),
    }


def paint(user, *balls):
    series = user.reading.series
    mask = np.any([ball(series, centre, radius_mm) for centre, radius_mm in balls], axis=0)
    user.session.change_review(lambda review: review.with_outline(Outline.from_model({"non_enhancing": mask}), DRAWN))
    user.settle()


def compared(user):
    user.until(lambda: user.window.compare.follow_up.is_current)
    return user.window.compare.follow_up.comparison


@pytest.fixture
def panel(user, visits):
    user.open(visits["prior"])
    paint(user, (LEFT, 12), (RIGHT, 8))
    user.open(visits["current"])
    paint(user, (LEFT, 16), (RIGHT, 8))
    user.key("4")
    compared(user)
    return user.window.compare.panel


def titles(user):
    return [pane.shown.title.splitlines()[0] for pane in user.viewer.visible_panes]


def test_an_outline_carried_from_the_prior_is_shown_and_becomes_the_scans_own_in_one_step(user, tmp_path):
    user.open(write_visit(tmp_path / "first", "20200115"))
    paint(user, (user.reading.lesions[0].voxel, 9))
    user.open(write_visit(tmp_path / "again", "20200715", brighter=1))
    models_ml = user.reading.lesions[0].volume_ml
    user.key("4")
    comparison, panel = compared(user), user.window.compare.panel
    assert (comparison.category, comparison.volume_change) == ("stable", pytest.approx(0, abs=0.03))
    assert "Carried outline" in [layer.title for layer in user.viewer.visible_panes[1].shown.layers]
    assert user.reading.lesions[0].volume_ml == models_ml
    panel.confirm.click()
    assert compared(user).confirmation is None

    panel.adopt.click()
    user.settle()
    assert user.reading.lesions[0].volume_ml == pytest.approx(comparison.prior.findings.lesions[0].volume_ml, rel=0.03)
    assert (compared(user).category, panel.adopt.isVisible()) == ("stable", False)
    panel.confirm.click()
    assert compared(user).confirmation.category == "stable"
    user.session.undo()
    user.session.undo()
    user.settle()
    assert compared(user).current.carried and user.reading.lesions[0].volume_ml == models_ml


def test_the_prior_hangs_beside_the_current_scan_and_the_figures_follow_an_edit(user, panel):
    assert titles(user) == ["Prior", "Current"]
    assert "Prior outline" in [layer.title for layer in user.viewer.visible_panes[1].shown.layers]
    assert (panel.category.currentText(), panel.prior.currentText()) == (
        "Progression",
        "Prior: 2020-01-15, 182 days earlier",
    )
    user.key("v")
    user.key("j")
    assert titles(user) == ["Current", "Prior", "Difference"]
    user.command("as_scanned")
    assert user.viewer.visible_panes[1].shown.caption.startswith("Slice")

    paint(user, (LEFT, 12), (RIGHT, 8))
    assert (compared(user).category, panel.category.currentText()) == ("stable", "Stable")

    user.key("h")
    shown = [panel.prior.currentText(), panel.baseline.currentText()]
    shown += [pane.shown.title + pane.shown.corner for pane in user.viewer.visible_panes]
    assert not any(secret in text for text in shown for secret in ("2020-", "P-20417", "Made"))


def test_a_signed_case_can_be_nudged_matched_and_confirmed_and_that_is_kept(user, panel, visits):
    user.session.sign_off("A. Reader", "glioma")
    user.settle()
    found = compared(user).prior.alignment.matrix
    for _ in range(3):  # faster than the comparison follows
        user.key(Qt.Key_Right, Qt.ControlModifier)
    assert (compared(user).prior.alignment.matrix - found)[:3, 3] == pytest.approx([-3, 0, 0], abs=1e-3)

    user.pick(panel.lesions.matches, "Lesion 1 was the prior's lesion 1")
    assert [change.status for change in compared(user).lesions] == ["new", "matched", "gone"]
    user.command("undo")
    assert [change.status for change in compared(user).lesions] == ["matched", "matched"]
    panel.lesions.table.cell(0, 0).setCheckState(Qt.Unchecked)
    assert [change.is_target for change in compared(user).lesions] == [False, True]

    user.choose(panel.category, "Stable")
    user.press(panel.confirm)
    compared(user)
    user.restart()
    user.open(visits["current"])
    user.key("4")
    assert (compared(user).category, compared(user).suggested_category) == ("stable", "progression")
    assert user.window.compare.panel.standing.text().startswith("Confirmed by")


def test_another_patient_is_a_prior_only_by_the_readers_word(user, visits):
    user.open(visits["stranger"])
    user.open(visits["current"])
    user.key("4")
    user.settle()
    assert user.window.compare.follow_up.comparison is None
    assert len(user.viewer.visible_panes) == 1

    dialog = user.dialog("pair")
    assert "different patients" in dialog.warning.text()
    user.press(dialog.confirm)
    assert "identity differs" in compared(user).flags[0]

    user.restart()
    user.open(visits["current"])  # the paired study is found where it lay
    user.key("4")
    assert "identity differs" in compared(user).flags[0]
    user.press(user.window.compare.panel.unpair)
    user.settle()
    assert user.window.compare.follow_up.comparison is None


def test_a_comparison_that_is_under_way_never_shows_for_the_next_case(user, visits, monkeypatch):
    begun, may_finish, prepare = threading.Event(), threading.Event(), PriorView.prepare

    def held_back(view):
        begun.set()
        may_finish.wait(60)
        return prepare(view)

    monkeypatch.setattr(PriorView, "prepare", held_back)
    user.open(visits["prior"])
    prior = user.session.case
    user.open(visits["current"])
    user.key("4")
    follow_up, shown = user.window.compare.follow_up, []
    follow_up.changed.connect(lambda: shown.append(follow_up.comparison))
    user.until(begun.is_set)
    user.session.open_case(prior)
    user.until(lambda: user.session.case is prior)
    may_finish.set()
    user.settle()
    assert set(shown) == {None}
