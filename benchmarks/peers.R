# Times one job with an installed peer. Arguments: the job, and a folder with x.bin (samples x features) and the rest.
arguments <- commandArgs(trailingOnly = TRUE)
job <- arguments[1]
setwd(arguments[2])
given <- jsonlite::fromJSON("given.json")
x <- matrix(readBin("x.bin", "double", given$samples * given$features), given$samples, byrow = TRUE)
dimnames(x) <- list(paste0("s", seq_len(nrow(x))), paste0("x", seq_len(ncol(x)) - 1))
y <- setNames(given$y, rownames(x))
load_peer <- function(name) {
  if (!suppressMessages(require(name, character.only = TRUE, quietly = TRUE))) quit(status = 3)
}

# x holds the cohort in several versions, one below the other. `fit` learns from the first, and gives a scorer.
over_folds <- function(fit) {
  function() {
    t(apply(given$parts, 1, function(parts) {
      scores <- numeric(nrow(x))
      for (part in unique(parts)) {
        train <- which(parts != part)
        held <- rep(parts == part, length.out = nrow(x))
        scores[held] <- fit(x[train, ], y[train])(x[held, ])
      }
      scores
    }))
  }
}

run <- switch(job,
  Rgtsp = {
    load_peer("Rgtsp")
    dyn.load(system.file("libs", paste0("Rgtsp", .Platform$dynlib.ext), package = "Rgtsp"))
    function() max(tsp.n(x, y, 10)$S)
  },
  switchBox = {
    load_peer("switchBox")
    function() {
      values <- if (is.null(given$covariates)) x else residuals(lm(x ~ given$covariates))
      SWAP.KTSP.Train(t(values), factor(y), FilterFunc = NULL)$score[1]
    }
  },
  switchBox_folds = {
    load_peer("switchBox")
    over_folds(function(x, y) {
      rule <- SWAP.KTSP.Train(t(x), factor(y))
      # Its own call, with the vote total to order the samples within each.
      function(new) {
        called <- as.integer(as.character(SWAP.KTSP.Classify(t(new), rule)))
        called - 0.5 + SWAP.KTSP.Statistics(t(new), rule)$statistics / 100
      }
    })
  },
  glmnet_folds = {
    load_peer("glmnet")
    set.seed(0)
    over_folds(function(x, y) {
      path <- suppressWarnings(cv.glmnet(x, y, family = "binomial", nfolds = 5))
      function(new) predict(path, new, s = "lambda.min") - qlogis(mean(y))
    })
  },
  glmnet = {
    load_peer("glmnet")
    function() cv.glmnet(x, y, family = "binomial", type.measure = "class", foldid = given$parts + 1)$cvm
  },
  ridge_cox = {
    load_peer("glmnet")
    function() {
      # Part 0 is the test set, and part 1 chooses the penalty. The last two columns are the covariates.
      times <- survival::Surv(given$time, y)
      fit <- function(rows) {
        glmnet(x[rows, ], times[rows], "cox", alpha = 0, lambda = 10^(1:-4), penalty.factor = c(rep(1, ncol(x) - 2), 0, 0))
      }
      score <- function(model, rows) apply(predict(model, x[rows, ]), 2, function(risk) Cindex(risk, times[rows]))
      score(fit(given$parts > 0), given$parts == 0)[which.max(score(fit(given$parts > 1), given$parts == 1))]
    }
  },
  coxph = {
    load_peer("survival")
    function() {
      sapply(seq_len(nrow(given$panels)), function(panel) {
        rowMeans(sapply(unique(given$parts), function(part) {
          held <- given$parts == part
          own <- x[, given$panels[panel, ] + 1]
          score <- rowMeans(scale(own, colMeans(own[!held, ]), apply(own[!held, ], 2, sd)))
          columns <- cbind(score, given$covariates)
          fit <- coxph(Surv(given$time[!held], y[!held]) ~ columns[!held, ])
          # By itself the signature keeps its stated direction, so nothing is fitted.
          sapply(list(score[held], drop(columns[held, ] %*% coef(fit))), function(risk) {
            concordance(Surv(given$time[held], y[held]) ~ risk, reverse = TRUE)$concordance
          })
        }))
      })
    }
  }
)

seconds <- system.time(answer <- run())[["elapsed"]]
while (length(seconds) < given$runs && seconds[1] < 60) seconds <- c(seconds, system.time(run())[["elapsed"]])
jsonlite::write_json(list(seconds = median(seconds), answer = answer), "answer.json", digits = NA, auto_unbox = TRUE)
