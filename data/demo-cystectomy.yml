title: Recurrence and death after cystectomy in a simulated cohort
simulated: true
about: >-
  The patients are drawn to match the stage mix and five-year survival reported by Hasnain and colleagues
  (2019). Stage, nodes, invasion and margins drive the cancer's hazard; age and comorbidity drive other
  deaths. Treatments have no effect.
data: simulated-cystectomy.csv
survival: {time: os_days, event: dead, unit: days}
recurrence: {time: rfs_days, event: recurred, unit: days}
predictors:
  age: {type: numeric, label: Age, unit: years, timing: before}
  sex: {type: binary, label: Sex, timing: before}
  bmi: {type: numeric, label: BMI, unit: kg/m², timing: before}
  cT: {type: ordinal, label: Clinical T stage, levels: &stages [T0, Ta, T1, T2a, T2b, T3a, T3b, T4], timing: before}
  neoadjuvant: {type: binary, label: Neoadjuvant chemotherapy, timing: before}
  neoadjuvant_cycles: {type: numeric, label: Neoadjuvant cycles, timing: before}
  diabetes: {type: binary, label: Diabetes, timing: before}
  hypertension: {type: binary, label: Hypertension, timing: before}
  heart_disease: {type: binary, label: Heart disease, timing: before}
  lung_disease: {type: binary, label: Lung disease, timing: before}
  kidney_disease: {type: binary, label: Kidney disease, timing: before}
  stroke: {type: binary, label: Stroke, timing: before}
  pT5: {type: ordinal, label: "pT stage, 5th edition", levels: *stages, timing: at}
  pT7: {type: ordinal, label: "pT stage, 7th edition", levels: *stages, timing: at}
  pN5: {type: ordinal, label: "pN stage, 5th edition", timing: at}
  pN7: {type: ordinal, label: "pN stage, 7th edition", timing: at}
  subgroup: {type: ordinal, label: Stage subgroup, levels: [Organ-confined, Extravesical, Node-positive], timing: at}
  positive_nodes: {type: numeric, label: Positive nodes, timing: at}
  nodes_removed: {type: numeric, label: Nodes removed, timing: at}
  invasion: {type: binary, label: Lymphovascular invasion, timing: at}
  margin: {type: nominal, label: Surgical margin, levels: [Negative, Ureteral or urethral, Soft tissue], timing: at}
  adjuvant: {type: binary, label: Adjuvant chemotherapy, timing: after}
describe:
  year: {type: numeric, label: Year of surgery}
subgroups: [age, cT, pT5, subgroup, invasion, margin, adjuvant]
staging: {clinical: cT, pathological: pT5, year: year}
cox: [age, sex, bmi, subgroup, invasion, margin]
baselines: [pT5, subgroup]
protocol: {preset: quick}
