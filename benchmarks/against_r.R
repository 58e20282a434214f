# Rscript against_r.R COHORT.csv prints a line for each task: its seconds, and a result to hold PETIL's to.
suppressMessages({library(survival); library(rms); library(riskRegression)})
data.table::setDTthreads(1)
cohort <- read.csv(commandArgs(trailingOnly = TRUE)[1])
cohort$size <- factor(cohort$size)
set.seed(1)

cohort$nodes_bend <- rcspline.eval(cohort$nodes, c(0, 1, 9))[, 1]
cohort$pgr_bend <- rcspline.eval(cohort$pgr, c(0, 41, 486))[, 1]
with_pgr <- Surv(years, event) ~ size + grade + nodes + nodes_bend + pgr + pgr_bend

seconds <- system.time({
  model <- coxph(with_pgr, cohort, x = TRUE)
  model$call$formula <- with_pgr
  scores <- Score(list(model), Surv(years, event) ~ 1, cohort, times = c(1, 3, 5),
                  split.method = "cv5", B = 10, progress.bar = NULL, verbose = 0)
})[["elapsed"]]
cat(seconds, tail(scores$AUC$score$AUC, 1), "\n")

seconds <- system.time({
  model <- cph(with_pgr, cohort, x = TRUE, y = TRUE)
  validated <- validate(model, B = 500)
})[["elapsed"]]
cat(seconds, 0.5 + abs(validated["Dxy", "index.corrected"]) / 2, "\n")
