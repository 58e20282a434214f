"""Chapter 12: the tables, figures and sentences of regressions."""
