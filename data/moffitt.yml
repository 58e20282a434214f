title: TIL expansion from bladder tumours at Moffitt Cancer Center
about: >-
  The data are those of the PETIL paper, shared by Olumoyin, Rejniak and colleagues at Moffitt Cancer
  Center. This study starts from their raw table.
data:
  path: moffitt/baselinedata.csv
  url: https://raw.githubusercontent.com/rejniaklab/Predictor_of_the_Expansion_of_TIL_project/1f6ca35c0cb507b2cbae7ec6f9fd923bab670640/data/baselinedata.csv
  sha256: bc7370255a3e828bed8adf52f613d54f41bab43f6e9a20a231495306e7e04c2d
validation:
  Trial cohort:
    path: moffitt/Ex_baselinedata.csv
    url: https://raw.githubusercontent.com/rejniaklab/Predictor_of_the_Expansion_of_TIL_project/1f6ca35c0cb507b2cbae7ec6f9fd923bab670640/data/Ex_baselinedata.csv
    sha256: d90adec9d87a3f317bba58f804876fb1efb96cd63502ca3098a6c6783755c004
outcome: {column: OverallTILGrowth, positive: 1, label: TIL growth}
predictors:
  Age_at_Surgery: {type: numeric, label: Age at surgery, unit: years}
  Race:
    type: nominal
    levels: {White: 1, Black: 2, Asian: 3, Pacific Islander: 4, American Indian or Alaskan Native: 5, Unknown: 0}
  Surgery: {type: binary, levels: {Radical cystectomy: 1, TURBT: 2}}
  Smoker: {type: nominal, label: Smoking, levels: {Never: 0, Ever: 1, Current: 2, Not reported: 3}}
  BMI: {type: numeric, unit: kg/m²}
  NAC: {type: binary, label: Neoadjuvant chemotherapy, levels: {No: 0, Yes: 1}}
  cT:
    type: ordinal
    label: Clinical T stage
    levels: &stages {T0: 0, Ta: 1, CIS: 2, T1: 3, T2: [4, 5, 6], T3: [7, 8, 9], T4: [10, 11, 12]}
    missing: 13  # Tx
  pT: {type: ordinal, label: Pathological T stage, levels: *stages, missing: 13}
  cT_or_pT: {type: ordinal, label: cT or pT, levels: *stages, missing: 13}
  # Nx (not assessed) has no place in the order, and the paper's Table 1 counts it as a level.
  pN: {type: nominal, label: Pathological N stage, levels: {N0: 0, N1: 1, N2: 2, N3: 3, Nx: 4}}
  Bx_Histology:
    type: nominal
    label: Biopsy histology
    levels: &histology
      Urothelial: [1, 4, 5, 6, 7, 9, 10, 11, 12, 13]
      Benign: 0
      Squamous cell: 2
      Adenocarcinoma: 3
      Small cell: 8
  Histology: {type: nominal, levels: *histology}
  Sample_weight: {type: numeric, label: Sample weight, unit: g}
  Tumor_digest_count: {type: numeric, label: Tumour digest count, unit: cells}
  Fragments_plated: {type: numeric, label: Fragments plated}
describe:
  fragment_band: {column: Fragments_plated, type: ordinal, label: "Fragments plated, banded", bins: [6, 12, 18, 24]}
subgroups: [Surgery, NAC]
