"""The report: one HTML page that needs nothing but itself."""

import html
from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from pairmark._version import __version__
from pairmark.forks import map_in_forks
from pairmark.report.contents import Page
from pairmark.report.figures import render
from pairmark.report.fonts import small_font
from pairmark.report.methods import references


def report_files(
    page: Page, formats: tuple[str, ...] = ("svg", "pdf"), beside: Sequence[str] = (), processes: int = 1
) -> dict[str, bytes]:
    """report.html and the figures, by their paths in the output folder. It links to the files `beside` it."""
    drawings = [each for section in page.sections for each in section.drawings]
    with small_font() as font:
        rendered = map_in_forks(lambda each: render(each, formats, font), drawings, processes)
    figures = {each.name: files for each, files in zip(drawings, rendered)}
    environment = Environment(
        loader=PackageLoader("pairmark.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    text = environment.get_template("report.html").render(
        vars(page),
        # matplotlib has already escaped the text in these.
        svgs={name: "<svg" + files["svg"].decode().split("<svg", 1)[1] for name, files in figures.items()},
        references=references(page.methods),
        beside=beside,
        version=__version__,
    )
    drawn = {f"figures/{name}.{kind}": content for name, files in figures.items() for kind, content in files.items()}
    return {"report.html": text.encode(), **drawn}


def notebook_html(page: Page) -> str:
    """The report in a frame, so that its styles and the notebook's leave each other alone."""
    text = html.escape(report_files(page, ("svg",))["report.html"].decode())
    return (
        f'<div><iframe srcdoc="{text}" title="pairmark report" style="width:100%;height:640px;border:0"></iframe></div>'
    )
