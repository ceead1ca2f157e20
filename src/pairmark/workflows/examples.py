"""The workflows that bring their own data: the demo, and the two papers' analyses."""

from dataclasses import replace

from pairmark import output_names
from pairmark.analyses import reproduce as papers
from pairmark.datasets.dementia import CREDIT, dementia_files
from pairmark.output_folder import require_room
from pairmark.results.base import Result
from pairmark.results.baseline import Baseline
from pairmark.results.discovery import Discovery
from pairmark.specs.requests import BaselineRequest, DemoRequest, DiscoverRequest, ReproduceRequest
from pairmark.workflows import studies
from pairmark.workflows.run import Run

_ESTABLISHED_MARKERS = ["tau", "p_tau", "Ab_42"]
_PAPERS = {
    "pair-simulations": (output_names.PAIR_SIMULATIONS, papers.pair_simulations),
    "pair-cohort": (output_names.DISCOVER, papers.pair_cohort),
    "case-studies": (output_names.BASELINE, papers.case_studies),
    "sweep": (output_names.SWEEP, papers.outcome_sweep),
}


def demo(request: DemoRequest) -> tuple[Discovery, Baseline]:
    """Rules without the established markers, and then those markers against random proteins."""
    proteins, clinical = dementia_files()
    study = {"features": proteins, "samples": clinical, "outcome": "diagnosis", "case": "Impaired"}
    study["covariates"] = ["age", "sex", "apoe"]
    tested = request.part(
        BaselineRequest, **study, out=request.out / "baseline", panel=_ESTABLISHED_MARKERS, origin="independent"
    )
    require_room(tested.out, request.force, output_names.BASELINE)
    found = studies.discover(request.part(DiscoverRequest, **study, exclude=_ESTABLISHED_MARKERS), [CREDIT])
    return found, studies.baseline(tested, [CREDIT])


def reproduce(request: ReproduceRequest) -> Result:
    note = "All data is simulated, so these numbers say nothing about any real cohort."
    names, analysis = _PAPERS[request.study]
    run = Run(request, names, resumes=request.study == "sweep", notes=[note])
    return run.save(replace(analysis(request), simulated=True))
