"""Outlines carried between dates. The model's outlines are stood in for by masks with known faults."""

from dataclasses import replace

import numpy as np
import pytest
from movements import ball, outlined, random_movement, slab, sliced_anew, with_lesion_scaled, with_lesion_spread
from scipy import ndimage

from brainmri_core.export.comparison import comparison_lines, comparison_rows
from brainmri_core.measure.diameters import Calipers
from brainmri_core.review.follow_up import compare
from brainmri_core.review.identity import TrackedLesion
from brainmri_core.review.sign_off import Signature
from brainmri_core.review.signing import sign_offs_of
from brainmri_core.review.study_findings import StudyFindings
from brainmri_core.scan.resampling import resample_mask
from brainmri_core.scan.sample import synthetic_head

MASS = synthetic_head()[1]
NOTHING = np.zeros_like(MASS)


@pytest.fixture(scope="module")
def visit(sample, sample_result):
    """The head taken again, with its outline `off_px` too wide."""
    random = np.random.default_rng(0)

    def make(series=sample, mask=MASS, off_px=0, by_reader=False, sequence="t1c"):
        movement = random_movement(series, random, 6, 15)
        again = sliced_anew(series, movement, 3, random=random)
        again = replace(again, info=replace(again.info, sequence=sequence, series_uid=str(random.integers(10**9))))
        mask = resample_mask(mask, series, again, movement)
        if off_px:
            change = ndimage.binary_dilation if off_px > 0 else ndimage.binary_erosion
            mask = change(mask, np.ones((1, 3, 3)), abs(off_px))
        return outlined(again, mask, sample_result, by_reader)

    return make


def carried(comparison):
    return [bool(visit.carried) for visit in comparison.visits]


@pytest.mark.parametrize(("off_px", "where"), [(3, [True, False]), (-2, [False, True]), (-6, [False, True])])
def test_an_unchanged_scan_is_stable_however_the_model_outlines_it(visit, off_px, where):
    prior, current = visit(), visit(off_px=off_px)
    assert abs(current.lesions[0].volume_ml / prior.lesions[0].volume_ml - 1) > 0.2
    change = compare(prior, current)
    assert (change.category, change.volume_change, carried(change)) == ("stable", pytest.approx(0, abs=0.05), where)
    assert change.tracking_uid(current.lesions[0]) == prior.lesions[0].id
    assert any("carried from" in line for line in comparison_lines(change))
    assert comparison_rows(change)[0]["carried_outline"] == ("prior" if where[0] else "current")


def test_outlines_that_agree_are_left_as_they_are(visit):
    assert carried(compare(visit(), visit())) == [False, False]


def test_a_readers_outline_leads_and_is_never_replaced(visit):
    prior, current = visit(by_reader=True), visit(off_px=3)
    change = compare(prior, current)
    assert (change.category, carried(change)) == ("stable", [False, True])
    assert "carried from the prior" in change.flags[0]
    assert carried(compare(current, prior)) == [True, False]
    by_both = compare(prior, visit(off_px=3, by_reader=True))
    assert (by_both.category, carried(by_both)) == ("progression", [False, False])


def signed(findings):
    (record,) = sign_offs_of(StudyFindings.of(findings), Signature.now("A. Reader"), "glioma").values()
    return replace(findings, review=findings.review.signed(record))


def test_a_signed_outline_stands_and_is_flagged_where_the_scans_contradict_it(visit):
    prior, current = signed(visit()), visit(off_px=3)
    assert carried(compare(prior, current)) == [False, True]
    for change in (compare(prior, signed(current)), compare(prior, visit(off_px=3, by_reader=True))):
        assert (change.category, carried(change)) == ("progression", [False, False])
        assert "may lie in the outlines alone" in change.flags[0]
    assert compare(prior, signed(visit())).flags == []


def test_a_readers_calipers_are_never_replaced(visit):
    prior = visit()
    lesion = prior.lesions[0]
    calipers = Calipers(slice=lesion.key_slice, longest=lesion.longest_line, perpendicular=lesion.perpendicular_line)
    tracked = (TrackedLesion(id=lesion.id, voxels=lesion.voxels, calipers=calipers),)
    measured = replace(prior, review=replace(prior.review, tracked=tracked))
    assert carried(compare(measured, visit(off_px=3))) == [False, False]


def test_a_missed_lesion_is_measured_and_its_growth_is_found(visit, sample):
    grown, grown_mask = with_lesion_scaled(sample, MASS, 1.2)
    true = grown_mask.sum() / MASS.sum() - 1
    current = visit(grown, grown_mask)
    for change in (compare(visit(), visit(grown, NOTHING)), compare(visit(mask=NOTHING), current)):
        assert (change.category, change.volume_change) == ("progression", pytest.approx(true, abs=0.15))
        assert [own.status for own in change.lesions] == ["matched"]
    assert change.tracking_uid(current.lesions[0]) == current.lesions[0].id


@pytest.mark.parametrize(("gain", "radius_mm"), [(1.25, 14), (1.8, 14)])
def test_a_new_part_of_a_lesion_is_not_explained_away(visit, sample, gain, radius_mm):
    voxels = np.argwhere(MASS)
    edge = voxels.mean(axis=0) + (0, -0.6 * np.ptp(voxels[:, 1]), 0)
    part = ball(sample, edge, radius_mm) & ~MASS
    current = visit(replace(sample, pixels=sample.pixels * np.where(part, gain, 1)), MASS | part)
    change = compare(visit(), current)
    assert (carried(change), change.volume_change) == ([False, False], pytest.approx(part.sum() / MASS.sum(), abs=0.06))


def test_nothing_is_carried_between_sequences_or_between_scans_that_differ(visit, sample):
    assert carried(compare(visit(), visit(off_px=3, sequence="flair"))) == [False, False]
    healthy = replace(sample, pixels=synthetic_head(tumour=False)[0])
    gone = compare(visit(), visit(healthy, NOTHING))
    assert (gone.category, carried(gone)) == ("complete response", [False, False])


def test_what_the_reader_left_out_is_not_new_when_the_model_outlines_it_again(visit):
    change = compare(visit(mask=NOTHING, by_reader=True), visit())
    assert (change.category, [own.status for own in change.lesions]) == ("stable", ["outlined once"])


def test_growth_by_infiltration_is_measured_by_the_outlines(visit, sample):
    spread, mask = with_lesion_spread(sample, MASS, 3)
    prior, current = visit(), visit(spread, mask)
    assert carried(compare(prior, current)) == [False, False]


def test_growth_somewhat_beyond_what_bending_finds_is_believed(visit, sample):
    grown, mask = with_lesion_scaled(sample, MASS, 1.15)
    assert carried(compare(visit(), visit(grown, mask, off_px=1))) == [False, False]


def test_nothing_is_carried_where_the_scans_are_too_noisy_to_tell(visit, sample):
    mottle = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=MASS.shape), (0.5, 2, 2))
    noisy = replace(sample, pixels=sample.pixels * (1 + 0.2 * mottle / mottle.std()))
    change = compare(visit(), visit(noisy, off_px=3))
    assert (change.prior.alignment.is_trusted, carried(change)) == (True, [False, False])


def test_a_faint_lesion_beside_strong_edges_comes_and_goes(visit, sample):
    """The edges make the two scans correlate well there, whatever the lesion does."""
    voxels = np.argwhere(MASS)
    spot = ball(sample, voxels.mean(axis=0) + (0, -0.5 * np.ptp(voxels[:, 1]) - 6, 0), 6) & ~MASS
    with_spot = visit(replace(sample, pixels=sample.pixels * np.where(spot, 1.3, 1)), spot, by_reader=True)
    without = visit(mask=NOTHING)
    assert [own.status for own in compare(without, with_spot).lesions] == ["new"]
    assert [own.status for own in compare(with_spot, without).lesions] == ["gone"]


def test_an_outline_that_a_slab_cuts_off_is_not_carried(visit, sample, sample_result):
    last = np.flatnonzero(MASS.any(axis=(1, 2)))[-1]
    cut = outlined(slab(sample, 0, last), MASS[:last], sample_result)
    assert carried(compare(cut, visit(off_px=1))) == [False, False]


def test_a_carried_target_is_judged_by_its_volume(visit):
    def measures(change):
        return [title for title in ("Sum of products", "Volume") if title in " ".join(change.assessment.arithmetic)]

    assert measures(compare(visit(), visit())) == ["Sum of products", "Volume"]
    assert measures(compare(visit(), visit(off_px=3))) == ["Volume"]
