"""One answer for a study, from the answers for its series."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..classify.tuning import Tuning
from ..labels import display_name
from ..methods.answers import Answer, Doubt, decide, with_lesion_probability
from ..scan.series import Series
from ..scan.study import Study
from .recipe import Recipe
from .result import Result, run_recipe

# How much a sequence says of a lesion's type, and so the order in which they are preferred.
_TYPE_WEIGHTS = {"t1c": 1.0, "flair": 0.4, "t2": 0.3, "": 0.3, "t1": 0.15}
_SEQUENCE_WORDS = {"t1c": "contrast T1", "flair": "FLAIR", "t2": "T2", "t1": "plain T1", "": "one series"}
_SURE_ALONE = 0.9  # a FLAIR or a contrast T1 this sure is not outvoted by sequences that may not show the lesion


@dataclass(frozen=True, kw_only=True)
class SeriesSummary:
    """What a study's answer needs of one series: plain JSON values, without pixels."""

    label: str | None
    probabilities: dict[str, float]
    reasons: Sequence[str] = ()
    doubt: Doubt = ""
    sequence: str = ""
    key_slice: int = 0
    slice_count: int = 1
    has_outline: bool = False
    sure_of_type: float = Tuning.sure_of_type
    sure_of_lesion: float = Tuning.sure_of_lesion

    @property
    def answer(self) -> Answer:
        return Answer(label=self.label, probabilities=self.probabilities, reasons=tuple(self.reasons), doubt=self.doubt)

    @property
    def needs_review(self) -> bool:
        return bool(self.reasons)


def summary_of(series: Series, result: Result) -> SeriesSummary:
    tuning = result.recipe.model.tuning
    return SeriesSummary(
        label=result.label,
        probabilities=result.probabilities,
        reasons=result.reasons,
        doubt=result.doubt,
        sequence=result.sequence,
        key_slice=result.key_slice,
        slice_count=len(series.pixels),
        has_outline=bool(result.mask.any()),
        sure_of_type=tuning.sure_of_type,
        sure_of_lesion=tuning.sure_of_lesion,
    )


@dataclass(frozen=True, kw_only=True)
class StudyAnswer(Answer):
    # Indices of the study's series.
    typed_from: int  # the one that counted most for the answer
    measured_on: int
    results: tuple[Result, ...] = field(default=(), repr=False)  # from `analyze_study`: one for each series


def analyze_study(study: Study, method: str | None = None, **options: Any) -> StudyAnswer:
    """Analyse every series of a study, and give one answer. The options are those of `analyze`."""
    recipe = Recipe.choose(method, **options)
    results = tuple(run_recipe(series, recipe) for series in study.series)
    return replace(study_answer(list(map(summary_of, study.series, results, strict=True))), results=results)


def _could_show(witness: SeriesSummary, finder: SeriesSummary) -> bool:
    """Whether a clear `witness` speaks against the lesion that `finder` has.

    A tumour that does not enhance can hide on every T1, and a small one that does on everything but contrast T1.
    """
    if finder.answer.lesion_probability < _SURE_ALONE or finder.sequence not in ("t1c", "flair"):
        return True
    return witness.sequence == finder.sequence


def _support(finder: SeriesSummary, typed: Sequence[SeriesSummary]) -> float:
    """The probability of one series' lesion, given the series that could show it too."""
    others = [own for own in typed if own is not finder and (own.answer.finds_lesion or _could_show(own, finder))]
    own_probability = finder.answer.lesion_probability
    if any(own.answer.finds_lesion for own in others) or not finder.answer.finds_lesion:
        return own_probability
    # A lone finding counts double, so that it takes more than one clear series to outvote it.
    return float(np.mean([own_probability] * 2 + [own.answer.lesion_probability for own in others]))


def _words(summaries: Sequence[SeriesSummary]) -> str:
    return " and ".join(dict.fromkeys(_SEQUENCE_WORDS[own.sequence] for own in summaries))


def study_answer(summaries: Sequence[SeriesSummary]) -> StudyAnswer:
    """Lesion or none is decided first. The type is a weighted mean over the series that show the lesion."""
    ranked = sorted(
        range(len(summaries)), key=lambda at: (-_TYPE_WEIGHTS[summaries[at].sequence], -summaries[at].slice_count)
    )
    typed = [at for at in ranked if summaries[at].label is not None]
    if len(typed) < 2:
        only = (typed or ranked)[0]
        return StudyAnswer(**vars(summaries[only].answer), typed_from=only, measured_on=only)
    witnesses = [summaries[at] for at in typed]
    probability = max(_support(own, witnesses) for own in witnesses)
    showing = [at for at in typed if summaries[at].answer.finds_lesion]
    voters = [summaries[at] for at in showing or typed]
    weights = [_TYPE_WEIGHTS[own.sequence] for own in voters]
    # Series that were reviewed under different models may differ in their classes.
    shares = {
        name: float(np.average([own.probabilities.get(name, 0.0) for own in voters], weights=weights))
        for name in voters[0].probabilities
    }
    tuning = Tuning(sure_of_type=voters[0].sure_of_type, sure_of_lesion=voters[0].sure_of_lesion, sure_of_none=0)
    # Where the study has a contrast T1, its doubt must not ask for one.
    best_sequence = witnesses[0].sequence if witnesses[0].sequence == "t1c" else voters[0].sequence
    answer = decide(with_lesion_probability(probability, shares), tuning, best_sequence)
    if not answer.finds_lesion:
        return StudyAnswer(**vars(_clear(answer, witnesses)), typed_from=typed[0], measured_on=typed[0])
    # A mass is measured on contrast T1 where that shows one; else a tumour is measured where it is plainest.
    outlined = [at for at in showing if summaries[at].has_outline]
    answer = _with_lesion(answer, voters)
    return StudyAnswer(**vars(answer), typed_from=showing[0], measured_on=(outlined or showing)[0])


def _faults(summaries: Sequence[SeriesSummary]) -> list[str]:
    """The series' reasons, but for each one's first where that is the doubt that the study has weighed anew."""
    return [reason for own in summaries for reason in own.reasons[bool(own.doubt) :]]


def _clear(answer: Answer, witnesses: Sequence[SeriesSummary]) -> Answer:
    alarmed = [own for own in witnesses if own.answer.finds_lesion]
    unsure = [own for own in witnesses if own.doubt]
    reasons = []
    if alarmed:
        reasons.append(f"A lesion is outlined on {_words(alarmed)}, but the other series do not confirm it.")
    elif unsure:
        reasons.append(f"A lesion cannot be ruled out on {_words(unsure)}.")
    doubt: Doubt = "lesion" if reasons else ""
    return replace(answer, reasons=tuple(dict.fromkeys(reasons + _faults(witnesses))), doubt=doubt)


def _with_lesion(answer: Answer, showing: Sequence[SeriesSummary]) -> Answer:
    reasons = list(answer.reasons)
    if len(showing) == 1:
        reasons.append(f"Only {_words(showing)} shows the lesion.")
    elif rivals := [own for own in showing if own.label != answer.label and not own.doubt]:
        reasons.append(f"The series disagree: {_words(rivals[:1])} gives {display_name(rivals[0].label)}.")
    return replace(answer, reasons=tuple(dict.fromkeys(reasons + _faults(showing[:1]))))
