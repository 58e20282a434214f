title: The PETIL paper, reproduced with its own tables and settings
about: >-
  These are the imputed training and test tables shared by Olumoyin, Rejniak and colleagues at Moffitt
  Cancer Center, with category codes used as numbers, as in their paper. They imputed each table with its
  outcome in view, so even the resampled figures here may be optimistic. The study "moffitt" starts from
  the raw table. Where the paper's text and its authors' code disagree, this study follows the code. Chapter 6
  lists the departures, and chapter 7 sets each figure beside the paper's.
reporting:
  preparation: >-
    The paper's authors imputed the gaps of 46 of these patients before sharing the tables. They imputed the
    training and the test table separately, each with its outcome, which can flatter every figure here.
data:
  path: moffitt/Xy_Yes_No_md.csv
  url: https://raw.githubusercontent.com/rejniaklab/Predictor_of_the_Expansion_of_TIL_project/1f6ca35c0cb507b2cbae7ec6f9fd923bab670640/data/Xy_Yes_No_md.csv
  sha256: 6b1db7fb5091f7a211d046d4d92ef796f753d1ebf6469d79a0b37130e994a2bf
test:
  path: moffitt/Xy_test_Yes_No_md.csv
  url: https://raw.githubusercontent.com/rejniaklab/Predictor_of_the_Expansion_of_TIL_project/1f6ca35c0cb507b2cbae7ec6f9fd923bab670640/data/Xy_test_Yes_No_md.csv
  sha256: 6854a909dde1a1c961a6c77278dd66be12a8c5d175b6423767a10210ae65ae88
validation:
  Trial cohort:
    path: moffitt/Ex_baselinedata.csv
    url: https://raw.githubusercontent.com/rejniaklab/Predictor_of_the_Expansion_of_TIL_project/1f6ca35c0cb507b2cbae7ec6f9fd923bab670640/data/Ex_baselinedata.csv
    sha256: d90adec9d87a3f317bba58f804876fb1efb96cd63502ca3098a6c6783755c004
outcome: {column: OverallTILGrowth, positive: 1, label: TIL growth}
predictors:
  Age_at_Surgery: {type: numeric, label: Age at surgery, unit: years}
  Race: {type: numeric, unit: code units}
  Surgery: {type: binary, levels: {Radical cystectomy: 1, TURBT: 2}}
  Smoker: {type: numeric, label: Smoking, unit: code units}
  BMI: {type: numeric, unit: kg/m²}
  NAC: {type: binary, label: Neoadjuvant chemotherapy, levels: {No: 0, Yes: 1}}
  cT: {type: numeric, label: Clinical T stage, unit: code units}
  pT: {type: numeric, label: Pathological T stage, unit: code units}
  cT_or_pT: {type: numeric, label: cT or pT, unit: code units}
  pN: {type: numeric, label: Pathological N stage, unit: code units}
  Bx_Histology: {type: numeric, label: Biopsy histology, unit: code units}
  Histology: {type: numeric, unit: code units}
  Sample_weight: {type: numeric, label: Sample weight, unit: g}
  Tumor_digest_count: {type: numeric, label: Tumour digest count, unit: cells}
  Fragments_plated: {type: numeric, label: Fragments plated}
protocol: {preset: published}
# The paper's figures, shown beside ours. A note follows the bar.
published:
  lowest correlation with the outcome: "-0.21884"
  highest correlation with the outcome: "0.30320"
  collinear pairs: >-
    3 | The paper pairs cT or pT with the clinical stage too, but that correlation is just under its own limit of 0.6.
  predictors dropped: cT or pT
  features selected: "5"
  selected features: Age at surgery, BMI, Fragments plated, Sample weight, Tumour digest count
  C: "2.52"
  gamma: "0.02"
  threshold: >-
    0.629 | The paper's risks come from unseeded Platt scaling, which gives another threshold on every run
    and can reverse the ranking. The cut on the margin is what decides the calls.
  test accuracy: "0.750"
  test sensitivity: "0.762"
  test specificity: "0.727"
  test AUC: >-
    0.740 | The gap is one pair of test patients in 231; its cause is not known.
  external correct: "12"
  external accuracy: "0.857"
  external AUC: >-
    0.857 | All 14 trial patients had TIL growth, so there is no AUC. The abstract's figure is the accuracy.
