"""The report: one HTML page that needs nothing but itself."""

import html

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from pairmark._version import __version__
from pairmark.names import examples
from pairmark.report.figures import render
from pairmark.report.methods import methods_text
from pairmark.report.sections import sections
from pairmark.report.tables import verbatim_table
from pairmark.results.base import Result
from pairmark.results.baseline import Baseline
from pairmark.results.discovery import Discovery, pair_sentences


def report_files(result: Result, formats: tuple[str, ...] = ("svg", "pdf")) -> dict[str, bytes]:
    """report.html and the figures, by their paths in the output folder."""
    shown = sections(result)
    figures = {drawing.name: render(drawing, formats) for section in shown for drawing in section.drawings}
    methods, references = methods_text(result)
    environment = Environment(
        loader=PackageLoader("pairmark.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("report.html").render(
        result=result,
        rule=pair_sentences(result.rule) if isinstance(result, Discovery) else [],
        requirement=result.requirement() if isinstance(result, Discovery) else "",
        members=result.member_names() if isinstance(result, Baseline) else "",
        cohort=None if result.cohort is None else verbatim_table("The analysed samples", result.cohort),
        left_out=verbatim_table("Left out", _left_out(result)),
        sections=shown,
        # matplotlib has already escaped the text in these.
        svgs={name: "<svg" + files["svg"].decode().split("<svg", 1)[1] for name, files in figures.items()},
        methods=methods,
        references=references,
        version=__version__,
    )
    drawn = {f"figures/{name}.{kind}": content for name, files in figures.items() for kind, content in files.items()}
    return {"report.html": page.encode(), **drawn}


def _left_out(result: Result) -> pd.DataFrame:
    """Samples are only counted, so that the report can be shared."""
    rows = [
        (
            entry.count,
            entry.what,
            entry.reason,
            "" if entry.what in ("samples", "values") else examples(entry.names),
        )
        for entry in result.left_out
    ]
    return pd.DataFrame(rows, columns=["Count", "What", "Why", "Which"])


def notebook_html(result: Result) -> str:
    """The report in a frame, so that its styles and the notebook's leave each other alone."""
    page = html.escape(report_files(result, ("svg",))["report.html"].decode())
    return (
        f'<div><iframe srcdoc="{page}" title="pairmark report" style="width:100%;height:640px;border:0"></iframe></div>'
    )
