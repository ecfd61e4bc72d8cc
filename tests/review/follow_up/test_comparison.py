import json
from dataclasses import replace

import numpy as np
import pytest
from movements import ball, outlined, random_movement, slab

import brainmri_core as bm
from brainmri_core.review.follow_up import compare, wording
from brainmri_core.review.follow_up.alignment import nudged
from brainmri_core.review.follow_up.choices import Choices
from brainmri_core.scan.sample import synthetic_head
from brainmri_core.scan.study_info import StudyInfo

LEFT, RIGHT, FRONT, BACK = (12, 128, 170), (12, 128, 85), (12, 70, 128), (12, 190, 128)


@pytest.fixture(scope="module")
def scan(sample, sample_result):
    """Findings of the sample's head with balls for lesions. Each lies differently in the scanner."""
    random = np.random.default_rng(0)

    def make(*balls, slices=(0, 24), **info):
        mask = np.zeros(sample.pixels.shape, bool)
        for centre, radius_mm in balls:
            mask |= ball(sample, centre, radius_mm)
        moved = replace(sample, affine=random_movement(sample, random, 8, 30) @ sample.affine)
        moved = replace(moved, info=replace(sample.info, series_uid=str(random.integers(10**9)), **info))
        return outlined(slab(moved, *slices), mask[slice(*slices)], sample_result)

    return make


def choosing(findings, **choices):
    """By way of JSON, as a review is stored."""
    review = Choices(**choices).stored_in(findings.review)
    return replace(findings, review=replace(review, follow_up=json.loads(json.dumps(review.follow_up))))


def statuses(comparison):
    return [change.status for change in comparison.lesions]


def test_growth_is_measured_on_each_scans_own_grid(scan):
    prior, current = scan((LEFT, 12)), scan((LEFT, 15))
    change = compare(prior, current)
    assert change.volume_change == pytest.approx(current.lesions[0].volume_ml / prior.lesions[0].volume_ml - 1)
    assert change.volume_change == pytest.approx((15 / 12) ** 3 - 1, abs=0.08)
    assert change.product_change == pytest.approx((15 / 12) ** 2 - 1, abs=0.08)
    assert (change.category, change.flags, statuses(change)) == ("progression", [], ["matched"])


def test_an_outline_that_the_model_is_unsure_of_is_flagged(scan):
    prior, current = scan((LEFT, 12)), scan((LEFT, 15))
    unsure = replace(current.result, doubt="lesion")
    by_model, by_reader = (outlined(current.series, current.mask, unsure, by_reader) for by_reader in (False, True))
    assert "unsure of the lesion" in compare(prior, by_model).flags[0]
    assert compare(prior, by_reader).flags == []


def test_lesions_are_matched_by_place_and_not_by_size(scan):
    prior, current = scan((LEFT, 14), (RIGHT, 8), (FRONT, 6)), scan((LEFT, 7), (RIGHT, 12), (BACK, 6.5))
    change = compare(prior, current)
    assert statuses(change) == ["matched", "matched", "new", "gone"]
    assert [own.prior[0].number for own in change.lesions[:2]] == [2, 1]
    assert change.tracking_uid(current.lesions[0]) == prior.lesions[1].id
    assert change.tracking_uid(current.lesions[2]) == current.lesions[2].id


def test_a_merge_and_a_split_keep_the_largest_ones_identity(scan):
    apart, joined = scan(((12, 112, 170), 10), ((12, 142, 170), 8)), scan((LEFT, 20))
    merge, split = compare(apart, joined), compare(joined, apart)
    assert (statuses(merge), statuses(split)) == (["merged"], ["split"])
    assert merge.tracking_uid(joined.lesions[0]) == apart.lesions[0].id
    assert [split.tracking_uid(lesion) for lesion in apart.lesions] == [joined.lesions[0].id, apart.lesions[1].id]


def test_an_identity_and_the_nadir_carry_over_all_dates(scan):
    first, second, third = scan((LEFT, 18)), scan(), scan((LEFT, 8))
    change = compare(second, third, earlier=[first])
    assert (change.category, change.volume_change) == ("progression", None)
    assert change.tracking_uid(third.lesions[0]) == first.lesions[0].id
    assert compare(first, third).category == "partial response"


def test_no_lesion_at_one_date_or_both(scan):
    gone, neither = compare(scan((LEFT, 12)), scan()), compare(scan(), scan())
    assert (gone.category, gone.volume_change) == ("complete response", -1)
    assert "no lesion is outlined" in gone.flags[0]
    assert (neither.category, neither.volume_change, neither.lesions) == ("stable", 0, [])


def test_a_lesion_beyond_a_slab_is_neither_new_nor_gone(scan):
    whole, part = scan(((6, 128, 170), 10), ((19, 128, 110), 8)), scan(((6, 128, 170), 10), slices=(0, 13))
    later_whole, later_part = compare(part, whole), compare(whole, part)
    assert statuses(later_whole) == statuses(later_part) == ["matched", "out of view"]
    assert (later_whole.category, later_whole.volume_change) == ("stable", pytest.approx(0))
    assert later_part.category == "not evaluable"


def test_a_lesion_that_the_model_outlines_once_is_new_only_if_the_scan_has_changed_there(sample, sample_result):
    healthy, mass = synthetic_head(tumour=False)[0], synthetic_head()[1]
    current = outlined(sample, mass, sample_result, by_reader=False)
    missed, absent = (
        outlined(replace(sample, pixels=pixels), np.zeros_like(mass), sample_result, by_reader=False)
        for pixels in (sample.pixels, healthy)
    )
    appeared = compare(absent, current)
    assert (appeared.category, statuses(appeared)) == ("progression", ["new"])
    assert "model's outline alone" in appeared.flags[-1]
    assert "Check that it was a lesion" in compare(current, absent).flags[-1]
    # Too unlike for the outline to be carried over, but it shows the mass as plainly.
    grain = np.random.default_rng(0).normal(0, 0.12, mass.shape[:1] + (32, 32)).repeat(8, 1).repeat(8, 2)
    missed = replace(missed, series=replace(sample, pixels=sample.pixels * (1 + 1.5 * grain)))
    for change in (compare(missed, current), compare(current, missed)):
        assert (change.category, change.volume_change, statuses(change)) == ("stable", None, ["outlined once"])
        assert any("look alike" in flag for flag in change.flags)


def test_a_cut_off_lesion_is_flagged_and_is_no_nadir(scan):
    cut = scan((LEFT, 12), slices=(0, 12))
    change = compare(cut, scan((LEFT, 12)), earlier=[scan((LEFT, 12))])
    assert change.category == "stable"
    assert any("Prior 2: lesion 1 is cut off" in flag for flag in change.flags)


def test_different_sequences_are_flagged_and_give_no_category(scan):
    change = compare(scan((LEFT, 10)), scan((LEFT, 16), sequence="flair"))
    assert change.category == "not evaluable"
    assert "the sequence differs" in change.flags[0]
    alike = compare(scan((LEFT, 16), sequence="t2"), scan((LEFT, 13), sequence="flair"))
    assert alike.category == "minor response"
    assert "the sequence differs" in alike.flags[0]


def test_another_patient_and_a_later_date_are_flagged(scan):
    def of(patient, date):
        return scan((LEFT, 10), study=StudyInfo(patient_key=patient, date=date))

    assert "identity differs" in compare(of("a", "2020-01-01"), of("b", "2020-03-01")).flags[0]
    assert "dated after" in compare(of("a", "2020-04-01"), of("a", "2020-03-01")).flags[0]
    change = compare(of("a", "2020-01-01"), of("a", "2020-03-01"))
    assert wording.visit_title(change, change.prior, identity=False) == "Prior (60 days earlier)"


def test_pictures_without_geometry_give_a_change_but_no_category(sample, sample_result):
    def picture(radius_mm, side=256, spacing_mm=None):
        series = bm.Series(sample.pixels[12:13, :side, :side], spacing_without_affine_mm=spacing_mm)
        return outlined(series, ball(sample, LEFT, radius_mm)[12:13, :side, :side], sample_result)

    change = compare(picture(10), picture(14))
    assert (change.category, change.volume_change, statuses(change)) == ("not evaluable", None, ["matched"])
    assert change.product_change == pytest.approx(0.96, abs=0.1)
    assert compare(picture(10), picture(14, side=220)).product_change is None
    assert compare(picture(10, spacing_mm=(1, 1)), picture(14, spacing_mm=(1, 1))).category == "progression"


def test_a_poor_fit_is_flagged_until_the_reader_has_aligned_the_scans(scan):
    prior, current = scan((LEFT, 10)), scan((LEFT, 10))
    noise = np.random.default_rng(0).integers(0, 400, prior.series.pixels.shape)
    prior = replace(prior, series=replace(prior.series, pixels=noise))
    change = compare(prior, current)
    assert "could not be aligned" in change.flags[0]
    assert statuses(change) == ["matched"]

    def named(findings, patient):
        info = replace(findings.series.info, study=StudyInfo(patient_key=patient))
        return replace(findings, series=replace(findings.series, info=info))

    assert compare(named(prior, "a"), named(current, "b")).category == "not evaluable"

    true = current.series.affine @ np.linalg.inv(prior.series.affine)
    aligned = compare(prior, choosing(current, alignments={prior.series.fingerprint: true.tolist()}))
    assert (aligned.flags, statuses(aligned)) == ([], ["matched"])


def test_a_nudge_moves_the_prior_as_the_screen_shows_it(sample):
    def after(voxel, shift_mm=(0, 0, 0), degrees=(0, 0, 0)):
        matrix = nudged(np.eye(4), sample, 12, np.array(shift_mm), np.array(degrees))
        return (np.linalg.inv(sample.affine) @ matrix @ sample.affine @ [*voxel, 1])[:3]

    assert after((12, 50, 50), shift_mm=(3, 0.9, 1.8)) == pytest.approx((13, 51, 52))
    assert after((12, 27.5, 127.5), degrees=(90, 0, 0)) == pytest.approx((12, 127.5, 227.5))


def test_the_readers_match_targets_and_baseline_are_followed(scan):
    prior, current = scan((LEFT, 10)), scan((RIGHT, 10))
    assert compare(prior, current).category == "progression"
    corrected = choosing(current, matches={current.lesions[0].id: [prior.lesions[0].id]})
    assert compare(prior, corrected).category == "stable"

    prior, current = scan((LEFT, 16), (RIGHT, 7)), scan((LEFT, 16), (RIGHT, 4))
    assert compare(prior, current).category == "stable"
    assert compare(prior, choosing(current, targets=[prior.lesions[1].id])).category == "partial response"

    before_surgery = scan((LEFT, 28), (RIGHT, 7))
    assert compare(prior, current, [before_surgery]).category == "partial response"
    assert compare(prior, choosing(current, baseline=prior.series.fingerprint), [before_surgery]).category == "stable"


def test_a_confirmation_stands_until_the_figures_change(scan, sample):
    prior, current = scan((LEFT, 10)), scan((LEFT, 14))
    confirmed = choosing(current, confirmation=compare(prior, current).confirmed_as("stable", "A. Reader"))
    change = compare(prior, confirmed)
    assert (change.category, change.suggested_category) == ("stable", "progression")
    assert "confirmed by A. Reader" in wording.category_text(change)
    assert compare(confirmed, later := scan((LEFT, 14))).tracking_uid(later.lesions[0]) == prior.lesions[0].id

    redrawn = replace(confirmed, known_outline=scan((LEFT, 15)).outline)
    assert compare(prior, redrawn).category == "progression"
    assert "have changed since" in wording.category_text(compare(prior, redrawn))
