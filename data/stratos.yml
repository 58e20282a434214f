title: Recurrence or death after breast cancer, developed in Rotterdam and validated in GBSG
about: >-
  The data are those of Royston and Altman (2013), as McLernon and colleagues use them in the STRATOS
  guidance on validating survival models (Annals of Internal Medicine, 2023). The models are developed on
  the Rotterdam tumour bank, and validated on the node-positive patients of a German trial, GBSG.
data:
  path: stratos/rotterdam.csv
  url: https://raw.githubusercontent.com/danielegiardiello/Prediction_performance_survival/b718e2cacdb896f1ed58a3a45e90dae7a72e94d1/Data/rotterdam.csv
  sha256: 418901bc35285cf426142d95359eb2f7c62077976ea131e9d4437fa38e73c7ed
id: pid
recurrence:
  time: rtime
  event: recur
  unit: days
  or_death: {time: dtime, event: death, unit: days}
  censor_at: 5
horizons: [5]
predictors:
  size: {type: ordinal, label: Tumour size, unit: mm, levels: {Up to 20: "<=20", Over 20 to 50: 20-50, Over 50: ">50"}}
  nodes: {type: numeric, label: Positive nodes}
  grade: {type: binary, label: Grade, levels: {1 or 2: [1, 2], 3: 3}}
  pgr: {type: numeric, label: Progesterone receptors, unit: fmol/mg}
describe:
  age: {type: numeric, label: Age, unit: years}
  meno: {type: binary, label: Menopause, levels: {Before: 0, After: 1}}
  er: {type: numeric, label: Oestrogen receptors, unit: fmol/mg}
  hormon: {type: binary, label: Hormone therapy, levels: {No: 0, Yes: 1}}
models:
  basic:
    terms: [size, {spline: nodes, knots: [0, 1, 9], cap: 19}, grade]
  with_pgr:
    extends: basic
    terms: [{spline: pgr, knots: [0, 41, 486], cap: 1360}]
final: with_pgr
threshold: 0.23
risk_groups: [0.3, 0.5]  # round numbers, for illustration
subgroups: [size, grade, meno]
validation:
  GBSG:
    path: stratos/gbsg.csv
    url: https://raw.githubusercontent.com/danielegiardiello/Prediction_performance_survival/b718e2cacdb896f1ed58a3a45e90dae7a72e94d1/Data/gbsg.csv
    sha256: 60d364fc7bd2362441cbd238c2034a6da18840eaeea2f37e25babf05d65024fd
    # It has size in whole millimetres, and one event that already counts deaths.
    variables:
      size: {bins: [21, 51]}
    recurrence: {time: rfstime, event: status, unit: days, or_death: false}
