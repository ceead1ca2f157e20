# Writes references.json, the outputs of glmnet, pROC and survival that the tests compare with.
# Run from the project's root: Rscript validation/references.R
suppressMessages({library(glmnet); library(pROC); library(survival)})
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

cohorts <- lapply(c(breast_nki = "breast_nki", breast_vdx = "breast_vdx"), function(name) {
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
})

versions <- sapply(c("glmnet", "pROC", "survival"), function(name) as.character(packageVersion(name)), simplify = FALSE)
jsonlite::write_json(list(versions = versions, lasso = lasso, auroc = intervals, survival = cohorts),
                     "validation/references.json", digits = 12, auto_unbox = TRUE, pretty = TRUE)
