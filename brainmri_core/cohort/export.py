"""A cohort's tables and exports in one folder, resumed where an earlier run stopped."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from ..analysis.recipe import Recipe, preset_of
from ..errors import Progress, no_progress
from ..export import table
from ..export.naming import file_stems
from ..export.rendering import check_formats
from ..review.cases import Case, Entry
from ..review.file_format import review_json
from ..review.follow_up.choices import Choices
from ..review.home import Home, files_stamp
from ..review.open_case import OpenCase
from ..scan.series import SeriesInfo
from ..scan.study import priors_of
from ..storage import write_new
from . import folder as output
from . import journal
from .journal import Record
from .tasks import Product, Task, paths_of, produce, produce_in_worker
from .workers import in_processes

_WORTH_PROCESSES = 24  # studies: with fewer, each one's slices share the cores instead


@dataclass
class CohortOutcome:
    """It is filled in as the work goes on, so that it also tells what a cancelled run has done."""

    tables: list[Path] = field(default_factory=list)  # results.csv and studies.csv
    series_rows: list[table.Row] = field(default_factory=list)
    study_rows: list[table.Row] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # scans that could not be read, analysed or written
    warnings: list[str] = field(default_factory=list)  # such as a format that a scan cannot be written in
    resumed: int = 0  # series that an earlier run had finished


class CohortExport:
    """With a `home`, its stored reviews are applied. Paths are relative to `inputs`, or to what the cases share."""

    def __init__(
        self,
        cases: Sequence[Case],
        folder: Path,
        formats: Sequence[str],
        recipe: Recipe,
        *,
        home: Home | None = None,
        identity: bool = False,
        opened: Iterable[OpenCase] = (),
        inputs: Sequence[Path] = (),
        jobs: int | None = None,
    ) -> None:
        check_formats(formats)
        self.outcome = CohortOutcome()
        self._cases, self._folder, self._formats = list(cases), folder.absolute(), list(formats)
        self._recipe, self._home, self._identity = recipe, home, identity
        self._opened, self._jobs = list(opened), jobs
        self._paths = paths_of(cases, inputs)
        self._by_patient: dict[str, list[Case]] = defaultdict(list)
        for case in cases:
            self._by_patient[case.info.patient_key].append(case)
        self._records: dict[Case, Record] = {}
        self._inputs: dict[Case, str] = {}  # taken before any work, so that a change during it is seen next time

    def run(self, progress: Progress = no_progress) -> CohortOutcome:
        """If `progress` stops it, the tables are still written, for the studies that are finished."""
        self._take_over_earlier_run(progress)
        waiting = [case for case in self._cases if case not in self._records or self._missing_formats(case)]
        finished = len(self._cases) - len(waiting)
        self.outcome.resumed = sum(len(self._records[case].rows) - 1 for case in self._records.keys() - set(waiting))
        try:
            with closing(self._products(waiting, lambda *_: progress(finished, len(self._cases)))) as products:
                for case, product in zip(waiting, products, strict=True):
                    self._keep(case, product)
                    finished += 1
                    progress(finished, len(self._cases))
        except OSError:  # the disk is what fails, and would fail the tables too
            raise
        except BaseException:
            self._write_tables()
            raise
        self._write_tables()
        return self.outcome

    def _take_over_earlier_run(self, progress: Progress) -> None:
        """Keep what still holds. Move the rest of these studies' files away, so that no table or name misleads."""
        earlier = journal.read(self._folder)
        moved: dict[str, str] = {}
        for case in self._cases:
            progress(0, len(self._cases))
            self._inputs[case] = self._digest_of_inputs(case)
            for record in _records_of(case, earlier):
                unchanged = record.scans == _scans(case, case.info.path) and record.inputs == self._inputs[case]
                if record.inputs and unchanged and self._has_its_files(record):
                    self._records[case] = record
                else:
                    moved |= output.retire(self._folder, earlier.pop(record.scans))
        if moved:
            output.set_tables_aside(self._folder, moved)
            places = " and ".join(sorted({path.partition("/")[0] for path in moved.values()}))
            self.outcome.warnings.append(
                f"An earlier run's exports of these scans were moved into the subfolder {places}."
            )
        journal.rewrite(self._folder, earlier.values())

    def _has_its_files(self, record: Record) -> bool:
        paths = {self._folder / name: size for name, size in record.files.items()}
        return all(path.is_file() and path.stat().st_size == size for path, size in paths.items())

    def _missing_formats(self, case: Case) -> list[str]:
        done = self._records[case].formats if case in self._records else []
        return [name for name in self._formats if name not in done]

    def _priors(self, case: Case) -> list[Case]:
        """Studies are compared only where reviews are applied, since the reader's choices are kept in those."""
        return priors_of(case, self._by_patient[case.info.patient_key]) if self._home and case.info.patient_key else []

    def _digest_of_inputs(self, case: Case) -> str:
        """Of the settings, and of the files and reviews of the case and its priors. Empty if these are unknown."""
        entries = [entry for own in (case, *self._priors(case)) for entry in own.entries]
        if not all(entry.source.files for entry in entries):
            return ""
        try:
            stamps = [files_stamp(entry) for entry in entries]
        except OSError:
            return ""
        reviews = []
        if self._home:
            for entry in entries:
                review = self._home.review_of(entry)
                if review and Choices.of(review).paired:  # a prior that is not among the cases may have changed
                    return ""
                reviews.append(review and review_json(review, ""))
        path = self._paths.relative(case.info.path)
        hidden = [self._paths.with_names_to_hide(entry.source.info).patient_name for entry in case.entries]
        return _digest([preset_of(self._recipe), self._identity, path, hidden, stamps, reviews])

    def _task(self, case: Case) -> Task:
        return Task(
            source=case.source,
            priors=tuple(prior.source for prior in self._priors(case)),
            formats=tuple(self._missing_formats(case)),
            paths=self._paths.around(entry.source.info.path for entry in case.entries),
            identity=self._identity,
        )

    def _products(self, cases: Sequence[Case], progress: Progress) -> Generator[Product]:
        tasks = [self._task(case) for case in cases]
        if self._jobs and self._jobs > 1 and len(cases) > _WORTH_PROCESSES and not self._opened:
            home_folder = self._home.folder if self._home else None
            work = partial(produce_in_worker, json.dumps(preset_of(self._recipe)), home_folder)
            with closing(in_processes(work, tasks, self._jobs)) as products:
                yield from products
        else:
            for case, task in zip(cases, tasks, strict=True):
                yield produce(task, case, self._home, self._recipe, progress, self._opened, self._jobs)

    def _keep(self, case: Case, product: Product) -> None:
        if not product.rows:
            self.outcome.problems += product.problems
            return
        earlier = self._records.get(case)
        record = Record(
            scans=_scans(case, case.info.path),
            inputs=self._inputs[case] if product.is_complete else "",
            identity=self._identity,
            formats=[*(earlier.formats if earlier else ()), *self._missing_formats(case)],
            rows=product.rows,
            problems=product.problems,
            warnings=list(dict.fromkeys([*(earlier.warnings if earlier else ()), *product.warnings])),
        )
        earlier_files = {own.entry: own.files for own in earlier.rows} if earlier else {}
        for own in record.rows:
            own.files |= earlier_files.get(own.entry, {})
        entries = [case.entries[own.entry] for own in record.rows if own.entry is not None]
        infos = [self._paths.with_names_to_hide(entry.source.info) for entry in entries]
        paths = [self._paths.relative(info.path) for info in infos]
        stems = file_stems(self._folder, self._paths.relative(case.info.path), paths, infos)
        try:
            for file in product.files:
                path = write_new(self._folder, stems[file.series], file.ending, file.content)
                record.rows[-1 if file.series is None else file.series].files[path.name] = len(file.content)
        except BaseException:
            record.inputs = ""  # so that the next run moves these files away, and starts the study afresh
            raise
        finally:
            journal.append(self._folder, record)
        self._records[case] = record

    def _write_tables(self) -> None:
        outcome = self.outcome
        for case in self._cases:
            if record := self._records.get(case):
                self._add_rows(case, record)
        if outcome.series_rows:
            tables = {output.RESULTS: outcome.series_rows, output.STUDIES: outcome.study_rows}
            for stem, rows in tables.items():
                outcome.tables.append(path := output.write_table(self._folder, stem, rows))
                if path.stem != stem:
                    outcome.warnings.append(f"{stem}.csv is open in another program, so this run's is {path.name}.")
        if not self._identity:
            output.remove_identity_from_previous_tables(self._folder)

    def _add_rows(self, case: Case, record: Record) -> None:
        outcome = self.outcome
        *of_series, of_study = record.rows
        for own in of_series:
            assert own.entry is not None
            info = self._info_for_tables(case.entries[own.entry])
            names = table.series_names(info, self._paths.relative(info.path), self._identity)
            files = output.FILE_SEPARATOR.join([*own.files, *of_study.files])
            outcome.series_rows.append(names | own.columns | {"files": files})
        first = self._info_for_tables(case.entries[0])
        names = table.study_names(first, self._paths.relative(case.info.path), self._identity)
        outcome.study_rows.append(names | of_study.columns | {"files": output.FILE_SEPARATOR.join(record.files)})
        outcome.files += [self._folder / name for name in record.files]
        outcome.problems += record.problems
        outcome.warnings += record.warnings

    def _info_for_tables(self, entry: Entry) -> SeriesInfo:
        return entry.source.info if self._identity else self._paths.with_names_to_hide(entry.source.info)


def _scans(case: Case, path: Path) -> str:
    return _digest([str(path), case.info.key])


def _records_of(case: Case, records: Mapping[str, Record]) -> list[Record]:
    """A study's path is the folder that holds its series, and so it can have been wider or narrower than it is."""
    present = [case.info.path, *(entry.source.info.path for entry in case.entries)]
    paths = dict.fromkeys(folder for path in present for folder in (path, *path.parents))
    return [record for path in paths if (record := records.get(_scans(case, path)))]


def _digest(facts: object) -> str:
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()
