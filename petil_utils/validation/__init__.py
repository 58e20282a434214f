"""One analysis for every outcome: targets, candidates, folds, one refit, one comparison and one rule."""
