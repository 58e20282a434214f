title: Progression and death in TCGA bladder cancer
about: >-
  The data come from the TCGA Research Network (Robertson and colleagues, Cell 2017), with outcomes from its
  Clinical Data Resource (Liu and colleagues, Cell 2018). Time runs from diagnosis, so pathology found at a
  later cystectomy is treated as known from the start. Progression stands in for recurrence.
data:
  path: tcga-blca/nationwidechildrens.org_clinical_patient_blca.txt
  url: https://raw.githubusercontent.com/OmnesRes/onco_lnc/e8d20e43026ffe4651bd25783db36cabc2c1519f/tcga_data/BLCA/clinical/nationwidechildrens.org_clinical_patient_blca.txt
  sha256: a7224981226e1e7949c1f76a782e749183625d0a46bbde744be01da30223d41a
  header_row: 1
  skip_rows: [2, 3]
  missing: [TX, NX, MX]
join:
  path: tcga-blca/TCGA-CDR-SupplementalTableS1.xlsx
  url: https://raw.githubusercontent.com/jahanshah/cdrvis/5cf9294ec134f0d3fdd6e928e2de2f975203b688/data/TCGA-CDR-SupplementalTableS1.xlsx
  sha256: f9324865e3b9e1f034a26eeebd87b7cc45e2f1a271ff5dceb5d9cde5e47f95ed
  sheet: TCGA-CDR
id: bcr_patient_barcode
survival: {time: OS.time, event: OS, unit: days}
recurrence: {time: PFI.time, event: PFI, unit: days, label: progression}
predictors:
  age_at_diagnosis: {type: numeric, label: Age, unit: years, timing: before}
  gender: {type: binary, label: Sex, levels: [Male, Female], timing: before}
  race: {type: nominal, label: Race, levels: {White: WHITE, Asian: ASIAN, Black: BLACK OR AFRICAN AMERICAN}, timing: before}
  height_cm_at_diagnosis: {type: numeric, label: Height, unit: cm, timing: before}
  weight_kg_at_diagnosis: {type: numeric, label: Weight, unit: kg, timing: before}
  tobacco_smoking_history_indicator: {type: nominal, label: Smoking, levels: {Never: 1, Former: [3, 4, 5], Current: 2}, timing: before}
  history_other_malignancy: {type: binary, label: Other malignancy, levels: [No, Yes], timing: before}
  noninvasive_bladder_history: {type: binary, label: Earlier non-invasive tumour, levels: [No, Yes], timing: before}
  history_neoadjuvant_treatment: {type: binary, label: Neoadjuvant treatment, levels: [No, Yes], timing: before}
  clinical_T:
    type: ordinal
    label: Clinical T stage
    levels: &stages {T0-T1: [T0, T1], T2: [T2, T2a, T2b], T3: [T3, T3a, T3b], T4: [T4, T4a, T4b]}
    timing: before
  ajcc_tumor_pathologic_pt: {type: ordinal, label: Pathological T stage, levels: *stages, timing: at}
  ajcc_nodes_pathologic_pn: {type: ordinal, label: Pathological N stage, levels: [N0, N1, N2, N3], timing: at}
  ajcc_metastasis_pathologic_pm: {type: binary, label: Metastasis, levels: [M0, M1], timing: at}
  ajcc_pathologic_tumor_stage:
    {type: ordinal, label: AJCC stage, levels: {I-II: [Stage I, Stage II], III: Stage III, IV: Stage IV}, timing: at}
  lymphovascular_invasion: {type: binary, label: Lymphovascular invasion, levels: [No, Yes], timing: at}
  lymph_nodes_examined_count: {type: numeric, label: Nodes examined, timing: at}
  lymph_nodes_examined_he_count: {type: numeric, label: Positive nodes, timing: at}
  histologic_subtype: {type: binary, label: Subtype, levels: [Non-papillary, Papillary], timing: at}
  neoplasm_histologic_grade: {type: binary, label: Grade, levels: {Low: Low Grade, High: High Grade}, timing: at}
  pharmaceutical_tx_adjuvant: {type: binary, label: Adjuvant drug therapy, levels: [No, Yes], timing: after}
describe:
  initial_pathologic_dx_year: {type: numeric, label: Year of diagnosis}
subgroups:
  [age_at_diagnosis, clinical_T, ajcc_tumor_pathologic_pt, ajcc_pathologic_tumor_stage, lymphovascular_invasion, pharmaceutical_tx_adjuvant]
staging: {clinical: clinical_T, pathological: ajcc_tumor_pathologic_pt, year: initial_pathologic_dx_year}
cox: [age_at_diagnosis, gender, ajcc_pathologic_tumor_stage, lymphovascular_invasion, histologic_subtype, tobacco_smoking_history_indicator]
baselines: [ajcc_tumor_pathologic_pt, ajcc_pathologic_tumor_stage]
