"""Learning pair rules from some rows of a cohort, and from nothing else."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from pairmark.adjust.coding import Coding, fit_coding
from pairmark.adjust.residuals import Residuals, fit_residuals
from pairmark.adjust.weights import RiskModel, fit_risk_model, separates, unadjusted_weights
from pairmark.cohort.cohort import Cohort
from pairmark.cohort.covariates import Covariates
from pairmark.cohort.likelihood import Cox
from pairmark.cohort.outcome import Outcome
from pairmark.errors import InputError
from pairmark.memory import require_memory
from pairmark.names import examples
from pairmark.omissions import LeftOut
from pairmark.parallel import Workers
from pairmark.rules.model import PairModel, Rule
from pairmark.rules.new_samples import training_ranges
from pairmark.rules.options import PairOptions
from pairmark.rules.selection import best_k, score_statistic, tau, wilcoxon_filter
from pairmark.scan.ranks import Ranks, rank_samples
from pairmark.scan.search import Pairs, best_pairs

Contrast = tuple[int, int | None]
"""The class a rule votes for, and the class it votes against (None for all the others)."""


class NothingToCompareError(InputError):
    """The training rows cannot give a rule under this adjustment."""


def contrasts_of(outcome: Outcome, multiclass: str = "one-vs-rest") -> list[Contrast]:
    if not outcome.is_multiclass:
        return [(1, 0)]
    codes = range(len(outcome.classes))
    if multiclass == "one-vs-one":
        return [(case, control) for control, case in combinations(codes, 2)]
    return [(case, None) for case in codes]


@dataclass(frozen=True)
class Prepared:
    """Training rows as the scan sees them under one adjustment."""

    design: Coding | None
    residuals: Residuals | None
    values: np.ndarray | None
    ranks: Ranks
    columns: np.ndarray
    """The usable features, in order of name."""

    def adjusted(self, cohort: Cohort, rows: np.ndarray | slice) -> np.ndarray:
        """Every feature of any rows, under the adjustment that the training rows taught."""
        return _adjusted(cohort.values[rows], cohort.covariates.take(rows), self.design, self.residuals)


def _adjusted(
    values: np.ndarray, covariates: Covariates, design: Coding | None, residuals: Residuals | None
) -> np.ndarray:
    return values if design is None or residuals is None else residuals.apply(values, design.matrix(covariates))


@dataclass(frozen=True)
class Fit:
    """A model, and where its features are in the cohort."""

    model: PairModel
    columns: np.ndarray
    design: Coding | None

    def compared(self, cohort: Cohort, rows: np.ndarray) -> np.ndarray:
        """The numbers that the pairs compare, for any rows of the cohort."""
        values = cohort.values[np.ix_(rows, self.columns)]
        return _adjusted(values, cohort.covariates.take(rows), self.design, self.model.residuals)


class Training:
    """Some rows of a cohort, with what several rules learned from them can share.

    `raw_ranks` are those of the whole cohort. A sample's ranks depend on that sample alone, so sharing
    them between folds leaks nothing.
    """

    def __init__(
        self, cohort: Cohort, rows: np.ndarray | None, workers: Workers, raw_ranks: Ranks | None = None
    ) -> None:
        self.cohort, self.workers, self._raw_ranks = cohort, workers, raw_ranks
        self.rows: np.ndarray | slice = slice(None) if rows is None else rows
        self.outcome = cohort.outcome.take(self.rows)
        self.covariates = cohort.covariates.take(self.rows)
        self.design = fit_coding(self.covariates)
        self._risk_models: dict[Contrast, RiskModel] = {}

    def relabelled(self, outcome: Outcome) -> "Training":
        """The same rows under another outcome, as a permutation needs."""
        twin = object.__new__(Training)
        vars(twin).update(vars(self), outcome=outcome, _risk_models={}, workers=self.workers.serial())
        return twin

    def basis_of(self, rows: np.ndarray) -> np.ndarray:
        """Other rows' covariates, coded as the training rows taught."""
        return self.design.basis(self.design.matrix(self.cohort.covariates.take(rows)))

    @cached_property
    def matrix(self) -> np.ndarray:
        return self.design.matrix(self.covariates)

    @cached_property
    def basis(self) -> np.ndarray:
        return self.design.basis(self.matrix)

    def risk_model(self, contrast: Contrast) -> RiskModel:
        if contrast not in self._risk_models:
            self._risk_models[contrast] = fit_risk_model(self.basis, self.outcome.versus(*contrast))
        return self._risk_models[contrast]

    def weights(self, options: PairOptions, contrast: Contrast) -> np.ndarray:
        if options.is_weighted and self.design.rank:
            return self.risk_model(contrast).weights
        return unadjusted_weights(self.outcome.versus(*contrast))

    def require_overlap(self, options: PairOptions) -> None:
        """Refuse to adjust for covariates that by themselves separate the classes."""
        if not options.is_weighted or not self.design.rank:
            return
        for contrast in contrasts_of(self.outcome, options.multiclass):
            sides = self.outcome.versus(*contrast)
            if separates(self.risk_model(contrast).scores(self.basis), sides):
                raise NothingToCompareError(
                    f"The covariates ({examples(self.cohort.covariates.names, 10)}) alone determine the "
                    f"outcome: they separate {str(sides.classes[1])!r} from {str(sides.classes[0])!r} "
                    "completely, so there is nobody to compare at equal covariates. Drop the covariate that "
                    "defines the outcome, or use --adjust none."
                )

    def prepare(self, options: PairOptions) -> Prepared:
        """Adjust and rank the training rows."""
        keep_values = options.filter_features is not None
        design = residuals = values = None
        if options.uses_residuals:
            design, residuals, values = self._residualise(options)
        elif keep_values or self._raw_ranks is None:
            values = self.cohort.values[self.rows]
        if residuals is None and self._raw_ranks is not None:
            ranks = self._raw_ranks.take(self.rows)
        else:
            assert values is not None
            ranks = rank_samples(values, self.workers)
        usable = ranks.centred.max(axis=0) != ranks.missing
        columns = self.cohort.by_name[usable[self.cohort.by_name]]
        return Prepared(design, residuals, values if keep_values else None, ranks, columns)

    def _residualise(self, options: PairOptions) -> tuple[Coding, Residuals, np.ndarray]:
        """The covariates' coding, the features' regressions on it, and the training rows' residuals."""
        design, matrix = self.design, self.matrix
        if options.adjust == "center" or not options.guards:
            design = fit_coding(self.covariates if options.uses_covariates else self.covariates.select([]), False)
            matrix = design.matrix(self.covariates)
        return design, *fit_residuals(
            self.cohort.values[self.rows],
            design,
            matrix,
            guards=options.guards,
            transform=options.transform,
            scale=options.scale,
            reference=self.outcome.codes == 0 if options.controls_only else None,
            overwrite=not isinstance(self.rows, slice),
        )

    def scan(self, prepared: Prepared, options: PairOptions, weights: np.ndarray, k: int) -> Pairs:
        """The best k pairs that the options allow."""
        columns, candidates = prepared.columns, None
        if options.filter_features is not None:
            assert prepared.values is not None
            columns = wilcoxon_filter(prepared.values, weights, columns, options.filter_features)
        if options.candidates is not None:
            places = np.full(len(self.cohort.features), -1)
            places[columns] = np.arange(len(columns))
            candidates = places[options.candidates]
            candidates = candidates[(candidates >= 0).all(axis=1)]
        if len(columns) < 2 or (candidates is not None and not len(candidates)):
            guard = (
                " Residuals treat a value shared by over a tenth of the samples as missing, so for counts or "
                "heavily tied data use --adjust weight."
            )
            raise NothingToCompareError(
                "No pair of features has enough usable values." + (guard if options.uses_residuals else "")
            )
        return best_pairs(prepared.ranks, weights, columns, k, self.workers, candidates)

    def choose_k(self, votes: np.ndarray, weights: np.ndarray, options: PairOptions) -> int:
        if min(options.k) >= votes.shape[1]:
            return int(votes.shape[1])
        totals = np.cumsum(votes, axis=1, dtype=float)
        if self.outcome.time is None:
            return best_k(options.k, tau(totals, weights))
        basis = self.basis if options.is_weighted else self.basis[:, :0]
        scores = self.risk_model((1, 0)).scores(basis) if basis.shape[1] else np.zeros(len(basis))
        cox = Cox(self.outcome.time, self.outcome.codes == 1)
        return best_k(options.k, score_statistic(totals, cox, basis, scores))

    def fit(self, options: PairOptions, prepared: Prepared | None = None, described: bool = False) -> Fit:
        """One rule per contrast, and if `described`, each pair's training statistics."""
        prepared = prepared or self.prepare(options)
        rules = []
        for contrast in contrasts_of(self.outcome, options.multiclass):
            weights = self.weights(options, contrast)
            pairs = self.scan(prepared, options, weights, max(options.k))
            evidence = _evidence(pairs, self.outcome.versus(*contrast)) if described else {}
            rule = Rule(*contrast, pairs.higher, pairs.lower, evidence)
            rules.append(rule.first(self.choose_k(pairs.votes, weights, options)))
        in_use = [int(column) for rule in rules for pair in zip(rule.higher, rule.lower) for column in pair]
        columns = np.array(list(dict.fromkeys(in_use)))
        places = np.empty(len(self.cohort.features), dtype=np.intp)
        places[columns] = np.arange(len(columns))
        model = PairModel(
            tuple(self.cohort.features[column] for column in columns),
            self.outcome.classes,
            tuple(self.outcome.counts.tolist()),
            self.outcome.is_survival,
            tuple(replace(rule, higher=places[rule.higher], lower=places[rule.lower]) for rule in rules),
            prepared.residuals and prepared.residuals.select(columns),
        )
        return Fit(model, columns, prepared.design)

    def fit_for_use(self, options: PairOptions) -> tuple[Fit, list[LeftOut]]:
        """A model that is ready for new samples, and the features it could not consider."""
        self.require_overlap(options)
        prepared = self.prepare(options)
        fit = self.fit(options, prepared, described=True)
        model, covariates = fit.model, self.cohort.covariates
        raw = self.cohort.values[:, fit.columns][self.rows]
        ranges = None if model.residuals is None else training_ranges(raw, model.residuals)
        categorical = [name for name, levels in zip(covariates.names, covariates.levels) if levels]
        settings = {**options.described(), "covariates": list(covariates.names), "categorical": categorical}
        fit = replace(fit, model=replace(model, ranges=ranges, settings=settings))
        if len(prepared.columns) == len(self.cohort.features):
            return fit, []
        unusable = np.setdiff1d(self.cohort.by_name, prepared.columns)
        reason = "too few usable values to fit residuals" if options.uses_residuals else "no values"
        return fit, [LeftOut("features", reason, len(unusable), tuple(self.cohort.features[c] for c in unusable))]


def require_scan_memory(cohort: Cohort, options: PairOptions, copies: int = 1) -> None:
    """Each concurrent fit holds ranks and tiles, and under adjustment a matrix of residuals too."""
    per_value = 8 + (12 if options.uses_residuals else 0)
    require_memory(
        cohort.values.nbytes + copies * per_value * cohort.values.size,
        f"Scanning {len(cohort):,} samples x {len(cohort.features):,} features",
        "Use fewer --jobs, or fewer features.",
    )


def _evidence(pairs: Pairs, outcome: Outcome) -> dict[str, np.ndarray]:
    """The scores, and how often each ordering holds in each class, with ties and gaps counting half."""
    in_cases, in_controls = (
        0.5 + pairs.votes[outcome.codes == code].sum(axis=0) / (2 * max(outcome.counts[code], 1)) for code in (1, 0)
    )
    plain = unadjusted_weights(outcome)
    return {
        "score": pairs.scores,
        "unweighted_score": np.abs(plain @ pairs.votes) / max(np.abs(plain).sum(), 1),
        "holds_in_cases": in_cases,
        "holds_in_controls": in_controls,
        "voting": (pairs.votes[outcome.codes >= 0] != 0).mean(axis=0),
    }
