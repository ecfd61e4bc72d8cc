"""The options of every command. Those for parameters are made from the methods' declarations."""

import argparse
from pathlib import Path
from typing import Any

from ..export import FORMATS
from ..methods import METHODS
from ..methods.declaration import Parameter

_PARAMETER = "parameter_"


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError("must be a whole number above 0")
    return int(text)


def _share(text: str) -> tuple[str, float]:
    source, _, share = text.partition("=")
    return source.lower(), float(share)


def _names(text: str) -> list[str]:
    return [name for name in dict.fromkeys(text.lower().replace(" ", "").split(",")) if name not in ("", "none")]


def _add_method(parser: argparse.ArgumentParser, ranges: bool = False) -> None:
    parser.add_argument("--method", choices=METHODS, help="default: the preset's or model's, else network")
    parser.add_argument("--preset", type=Path, help="a saved method and parameters")
    title = "parameters; each takes values and low:high:count ranges, as in auto,60:200:8" if ranges else "parameters"
    group = parser.add_argument_group(title)
    declared: dict[str, list[tuple[str, Parameter]]] = {}
    for method in METHODS.values():
        for parameter in method.parameters:
            declared.setdefault(parameter.name, []).append((method.name, parameter))
    for name, users in declared.items():
        first = users[0][1]
        values = f"{first.low:g}..{first.high:g}" if first.is_number else "|".join(first.choices or ("on", "off"))
        defaults = ", ".join(f"{method} {'auto' if own.default is None else own.default}" for method, own in users)
        group.add_argument(
            f"--{name.replace('_', '-')}", dest=_PARAMETER + name, metavar=values, help=f"{first.help} ({defaults})"
        )


def given_parameters(options: argparse.Namespace) -> dict[str, Any]:
    given = vars(options).items()
    return {
        name.removeprefix(_PARAMETER): value
        for name, value in given
        if name.startswith(_PARAMETER) and value is not None
    }


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "brainmri", description="`brainmri [PATH...]` opens the viewer. For research; not a medical device."
    )
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, help_: str, out: str, data: bool = True) -> argparse.ArgumentParser:
        own = commands.add_parser(name, help=help_, description=help_)
        if data:
            own.add_argument(
                "data", type=Path, metavar="DATA", help="a manifest, or folders class/patient/image or class/image"
            )
            own.add_argument(
                "--share",
                type=_share,
                action="append",
                default=[],
                metavar="SOURCE=0.3",
                help="use only part of a source",
            )
        own.add_argument("--out", type=Path, required=name != "evaluate", help=out)
        _add_method(own, ranges=name == "sweep")
        return own

    analyze = command(
        "analyze", "Type and outline scans without a window", "the folder for results.csv and the exports", data=False
    )
    analyze.add_argument("paths", type=Path, nargs="+", metavar="PATH", help="files, folders or ZIP archives")
    analyze.add_argument(
        "--export", type=_names, default=["png"], help=f"none, or any of {','.join(FORMATS)}; default png"
    )
    analyze.add_argument(
        "--identity", action="store_true", help="put the patient's name, ID and date in pictures, tables and reports"
    )
    analyze.add_argument("--jobs", type=_positive, help="default: every core")

    train = command("train", "Train a model on labelled slices", "the model file; a folder for several classifiers")
    train.add_argument(
        "--classifier", type=_names, default=[], help="one or several; default: the method's bundled one"
    )
    train.add_argument("--test", type=Path, metavar="DATA", help="another hospital's data, only to measure on")
    train.add_argument("--notes", type=Path, help="Markdown for the card, such as the data's licences")
    train.add_argument("--overwrite", action="store_true", help="replace a model that is already there")
    train.add_argument("--steps", type=_positive, default=200, help="network: batches to train on; default 200")
    train.add_argument(
        "--from-imagenet", action="store_true", help="network: start afresh, not from the bundled weights"
    )
    train.add_argument(
        "--healthy", type=Path, action="append", default=[], metavar="VOLUME", help="network: a healthy T1 head"
    )
    train.add_argument("--checkpoint", type=Path, help="network: save progress here, and resume from it")

    evaluate = command(
        "evaluate", "Cross-validate a method by patient, or test a finished model", "a folder for the report and plots"
    )
    evaluate.add_argument("--split", choices=("patient", "slice"), default="patient", help="by slice is optimistic")
    evaluate.add_argument(
        "--bundled", action="store_true", help="test the bundled model; the network is always tested so"
    )
    evaluate.add_argument(
        "--compare", action="store_true", help="write the comparison of the published methods to the file OUT"
    )

    sweep = command(
        "sweep",
        "Score a grid of settings against reference outlines",
        "a folder for the table, heat map and best preset",
    )
    sweep.add_argument("--mask", type=Path, help="the reference, where DATA is one scan")
    command("features", "Write a method's features as a table", "the CSV file")

    for own in (analyze, evaluate, sweep):
        own.add_argument("--model", type=Path, help="a model made by `brainmri train`")
        own.add_argument("--classifier")
    for own in (train, evaluate):
        own.add_argument(
            "--half", choices=("select", "report"), help="test on one fixed half, with look-alikes kept together"
        )
    return parser
