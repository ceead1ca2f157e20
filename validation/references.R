# Writes references.json, the outputs of glmnet, pROC, survival and switchBox that the tests compare with.
# Run from the project's root: Rscript validation/references.R
# Without ../shared, the stored answers on the real survival cohorts are kept.
suppressMessages({library(glmnet); library(pROC); library(survival); library(switchBox)})
read <- function(path) read.csv(path, row.names = 1, check.names = FALSE)

example <- "src/pairmark/datasets/dementia_csf"
x <- as.matrix(read(file.path(example, "proteins.csv.gz")))
y <- as.integer(read(file.path(example, "clinical.csv"))$diagnosis == "Impaired")
tight <- glmnet(x, y, family = "binomial", thresh = 1e-13, maxit = 1e7)
chosen <- cv.glmnet(x, y, family = "binomial", type.measure = "class", foldid = (seq_along(y) - 1) %% 10 + 1)
steps <- c(2, 10, 25, 40)
lasso <- list(
  penalties = tight$lambda[1:50], steps = steps - 1, coefficients = t(unname(as.matrix(coef(tight)[, steps]))),
  errors = chosen$cvm[1:50], best_penalty = chosen$lambda.min
)

set.seed(1)
intervals <- lapply(c(tau = "tau", MMP10 = "MMP10", IL_7 = "IL_7"), function(name) {
  curve <- roc(y, x[, name], direction = "<", quiet = TRUE)
  as.numeric(ci.auc(curve, method = "bootstrap", boot.n = 5000, progress = "none"))
})

real_cohort <- function(name) {
  folder <- file.path("../shared/data", name)
  table <- cbind(read(file.path(folder, "samples.csv"))[c("t.dmfs", "e.dmfs", "age", "grade")],
                 gene = read(file.path(folder, "features.csv.gz"))[[1]])
  table <- na.omit(table)
  # Whole years make most of the times tied.
  lapply(list(days = table$t.dmfs, years = ceiling(table$t.dmfs / 365)), function(time) {
    outcome <- Surv(time, table$e.dmfs)
    fit <- coxph(outcome ~ age + grade + gene, table, ties = "efron")
    curve <- survfit(outcome ~ 1)
    list(
      coefficients = unname(coef(fit)), variances = unname(diag(vcov(fit))), residuals = unname(residuals(fit))[1:20],
      c_index = concordance(outcome ~ grade, table, reverse = TRUE)$concordance,
      log_rank = survdiff(outcome ~ I(grade == 3), table)$chisq,
      score_test = coxph(outcome ~ gene, table)$score,
      survival = c(tail(curve$surv, 1), tail(curve$lower, 1))
    )
  })
}
cohorts <- if (dir.exists("../shared/data")) {
  sapply(c("breast_nki", "breast_vdx"), real_cohort, simplify = FALSE)
} else {
  jsonlite::fromJSON("validation/references.json")$survival
}

people <- transform(read("tests/fixtures/follow_up.csv"), higher = as.integer(a > b))
outcome <- Surv(people$time, people$event)
cox <- function(formula, ties = "efron") {
  fit <- coxph(formula, people, ties = ties)
  list(coefficients = unname(coef(fit)), variances = unname(diag(vcov(fit))), residuals = unname(residuals(fit)))
}
kaplan_meier <- function(higher) {
  curve <- survfit(outcome[people$higher == higher] ~ 1, conf.type = "log")
  with(curve, list(time = time, at_risk = n.risk, events = n.event, survival = surv, low = lower, high = upper))
}
# pairmark codes a numeric covariate as a quadratic spline with a knot between its upper median and the value below.
curved <- function(values) {
  median <- sort(values)[length(values) %/% 2 + 1]
  splines::bs(values, degree = 2, knots = (median + max(values[values < median])) / 2)
}
log_rank <- survdiff(outcome ~ higher, people)
by_age <- coxph(outcome ~ age, people)
follow_up <- list(
  efron = cox(outcome ~ higher + age + grade),
  breslow = cox(outcome ~ higher + age + grade, "breslow"),
  pair_alone = cox(outcome ~ higher)[1:2],
  pair_given_covariates = cox(outcome ~ higher + curved(age) + curved(grade))[1:2],
  covariate_residuals = cox(outcome ~ curved(age) + curved(grade))$residuals,
  score_test = coxph(outcome ~ grade, people)$score,
  age_coefficient = unname(coef(by_age)),
  score_test_given_age = coxph(outcome ~ age + grade, people, init = c(coef(by_age), 0))$score,
  c_index = sapply(c("age", "grade", "higher"), simplify = FALSE, function(name) {
    concordance(outcome ~ people[[name]], reverse = TRUE)$concordance
  }),
  kaplan_meier = lapply(c("lower risk" = 0, "higher risk" = 1), kaplan_meier),
  log_rank = list(statistic = log_rank$chisq, p = log_rank$pvalue)
)

samples <- read("tests/fixtures/two_classes.csv")
train <- samples$part == "train"
curve <- roc(samples$case[train], samples$grade[train], levels = 0:1, direction = "<")
tied_roc <- list(
  auroc = as.numeric(auc(curve)),
  sensitivity = coords(curve, (100:0) / 100, input = "specificity", ret = "sensitivity")$sensitivity
)

pair_rules <- function(values) {
  fit <- function(...) SWAP.KTSP.Train(t(values[train, ]), factor(samples$case[train]), FilterFunc = NULL, ...)
  ten <- fit(krange = 10)
  rule <- fit()
  list(
    higher = unname(ten$TSPs[, 1]), lower = unname(ten$TSPs[, 2]), scores = unname(ten$score), k = nrow(rule$TSPs),
    totals = unname(SWAP.KTSP.Statistics(t(values), rule)$statistics),
    calls = as.integer(as.character(SWAP.KTSP.Classify(t(values), rule)))
  )
}
features <- as.matrix(samples[paste0("f", 1:24)])
fitted <- predict(lm(features[train, ] ~ age + male, samples[train, ]), samples)
simulated <- list(
  follow_up = follow_up, roc = tied_roc,
  switchbox = list(unadjusted = pair_rules(features), residuals = pair_rules(features - fitted))
)

packages <- c("glmnet", "pROC", "survival", "switchBox")
versions <- sapply(packages, function(name) as.character(packageVersion(name)), simplify = FALSE)
answers <- list(versions = versions, lasso = lasso, auroc = intervals, survival = cohorts, simulated = simulated)
jsonlite::write_json(answers, "validation/references.json", digits = 12, auto_unbox = TRUE, pretty = TRUE)
