title: TIL expansion in a simulated cohort
simulated: true
about: >-
  The patients are drawn to resemble Table 1 of the PETIL paper. The planted signal is that growth is
  likelier with more fragments and a higher digest count, and less likely with age.
data: simulated-til.csv
validation:
  Trial cohort: simulated-til-trial.csv
outcome: {column: til, positive: "Yes", label: TIL growth}
predictors:
  age: {type: numeric, label: Age at surgery, unit: years}
  race: {type: nominal, label: Race, levels: [White, Black, Asian, Other]}
  surgery: {type: binary, label: Surgery, levels: [Radical cystectomy, TURBT]}
  smoker: {type: nominal, label: Smoking, levels: [Never, Ever, Current, Not reported]}
  bmi: {type: numeric, label: BMI, unit: kg/m²}
  nac: {type: binary, label: Neoadjuvant chemotherapy, levels: [No, Yes]}
  cT: {type: ordinal, label: Clinical T stage, levels: &stages [T0, Ta, CIS, T1, T2, T3, T4]}
  pT: {type: ordinal, label: Pathological T stage, levels: *stages}
  cT_or_pT: {type: ordinal, label: cT or pT, levels: *stages}
  pN: {type: ordinal, label: Pathological N stage, levels: [N0, N1, N2, N3]}
  biopsy_histology: {type: nominal, label: Biopsy histology, levels: [Urothelial, Benign, Squamous, Small cell]}
  histology: {type: nominal, label: Histology, levels: [Urothelial, Benign, Squamous]}
  weight: {type: numeric, label: Sample weight, unit: g}
  digest: {type: numeric, label: Tumour digest count, unit: cells}
  fragments: {type: numeric, label: Fragments plated}
subgroups: [surgery, nac]
protocol: {preset: quick}
