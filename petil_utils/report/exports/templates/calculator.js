"use strict";
// A patient is a list of values in the codebook's order: a category is the position of its level, and NaN is missing.
// The arithmetic mirrors petil_utils.models, and the tests hold the two together.

const sum = (values) => values.reduce((a, b) => a + b, 0);
const dot = (a, b) => sum(a.map((value, i) => value * b[i]));
const clip = (x, low, high) => Math.min(Math.max(x, low ?? -Infinity), high ?? Infinity);
const expit = (x) => 1 / (1 + Math.exp(-x));
const inside = (risk) => clip(risk, 1e-12, 1 - 1e-12);
const logOdds = (risk) => Math.log(inside(risk) / (1 - inside(risk)));
const logHazard = (risk) => Math.log(-Math.log1p(-inside(risk)));
const fromLogHazard = (x) => -Math.expm1(-Math.exp(x));

const TERMS = {
  Number: (term, row) => [clip(row[term.source], term.low, term.high)],
  Levels: (term, row) => term.levels.map((level) => Number(row[term.source] === level)),
  Segments: (term, row) => term.knots.slice(1).map((knot, i) => clip(row[term.source], term.knots[i], knot)),
  Product: (term, row) => columnsOf(term.first, row).flatMap((a) => columnsOf(term.second, row).map((b) => a * b)),
  Terms: (term, row) => term.terms.flatMap((each) => columnsOf(each, row)),
  Logarithm(term, row) {
    const shifted = columnsOf(term.number, row)[0] + term.plus;
    return [Math.log(shifted <= 0 ? term.floor : shifted)];
  },
  Spline(term, row) {
    const [x] = columnsOf(term.number, row);
    const cube = (knot) => Math.max(x - knot, 0) ** 3;
    const [beforeLast, last] = term.knots.slice(-2);
    const cubicPart = (knot) => {
      const straightening = cube(beforeLast) * (last - knot) - cube(last) * (beforeLast - knot);
      return (cube(knot) - straightening / (last - beforeLast)) / (last - term.knots[0]) ** 2;
    };
    return [x, ...term.knots.slice(0, -2).map(cubicPart)];
  },
};

function columnsOf(term, row) {
  return TERMS[term.kind](term, row);
}

// For each of a model's sums, the columns of its terms.
function termsOf(model, patient) {
  const filled = model.taken.map((i) => (Number.isNaN(patient[i]) ? model.usual[i] : patient[i]));
  const flags = model.flagged.map((i) => Number(Number.isNaN(patient[i])));
  return model.sums.map((each) => columnsOf(each.terms, [...filled, ...flags]));
}

function sumsOf(model, patient) {
  return termsOf(model, patient).map((columns, i) => dot(columns, model.sums[i].coef) + model.sums[i].intercept);
}

function incidence({ hazards, ends, steps }, sums) {
  const relative = sums.map((each) => Math.exp(clip(each, -50, 50)));
  if (hazards.length === 1) return ends.map((end) => -Math.expm1(-relative[0] * sum(hazards[0].slice(0, end))));
  const risks = [0];
  let free = 1;
  hazards[0].forEach((hazard, period) => {
    const anyCause = relative[0] * hazard + relative[1] * hazards[1][period];
    const staying = Math.max(1 - anyCause / steps[period], 0) ** steps[period];
    risks.push(risks[period] + (free * (1 - staying) * relative[0] * hazard) / Math.max(anyCause, 1e-300));
    free *= staying;
  });
  return ends.map((end) => risks[end]);
}

// Averages any run of risks that would fall as the horizon lengthens.
function rising(risks) {
  const mean = (first, last) => sum(risks.slice(first, last + 1)) / (last - first + 1);
  const positions = [...risks.keys()];
  return positions.map((horizon) => {
    const lowestFrom = (first) => Math.min(...positions.slice(horizon).map((last) => mean(first, last)));
    return Math.max(...positions.slice(0, horizon + 1).map(lowestFrom));
  });
}

function risksOf(model, patient) {
  const sums = sumsOf(model, patient);
  return model.incidence ? incidence(model.incidence, sums) : rising(sums.map(expit));
}

function variances({ root, centres, least }, columns) {
  return centres.map((centre, horizon) => {
    const distances = (root[0] ?? []).map((_, j) => sum(columns.map((x, i) => (x - centre[i]) * root[i][j])));
    return least[horizon] + dot(distances, distances);
  });
}

// The 95% limits of each risk, or none.
function limitsOf(model, patient, { z, nudge }) {
  if (!model.uncertainties.length) return [];
  const risks = risksOf(model, patient);
  const bySum = termsOf(model, patient).map((columns, i) => variances(model.uncertainties[i], columns));
  const around = (score, variance) => [score - z * Math.sqrt(variance), score + z * Math.sqrt(variance)];
  if (!model.incidence) return risks.map((risk, i) => around(logOdds(risk), bySum[i][0]).map(expit));
  const sums = sumsOf(model, patient);
  const nudged = sums.map((_, cause) => incidence(model.incidence, sums.map((x, i) => x + (i === cause) * nudge)));
  return risks.map((risk, horizon) => {
    const slopes = nudged.map((moved) => (logHazard(moved[horizon]) - logHazard(risk)) / nudge);
    const variance = sum(slopes.map((slope, cause) => slope ** 2 * bySum[cause][horizon]));
    return around(logHazard(risk), variance).map(fromLogHazard);
  });
}

// What each variable adds to the usual patient's risk at the longest horizon.
function contributionsOf(model, patient) {
  const credit = patient.map(() => 0);
  for (const order of model.orders) {
    const mixed = [...model.usual];
    let before = risksOf(model, mixed).at(-1);
    for (const i of order) {
      mixed[i] = patient[i];
      const after = risksOf(model, mixed).at(-1);
      credit[i] += (after - before) / model.orders.length;
      before = after;
    }
  }
  return credit;
}

// The page. Whatever came from the study is set as text, and never as markup.

function percent(risk) {
  if (risk < 0.0005) return "under 0.1%";
  if (risk >= 0.9995) return "over 99.9%";
  return `${(100 * risk).toFixed(1)}%`;
}

function shown(field, value) {
  if (Number.isNaN(value)) return "missing";
  return field.levels.length ? field.levels[value] : `${value} ${field.unit}`.trim();
}

function isUnusual(field, value) {
  if (Number.isNaN(value)) return false;
  return field.levels.length ? !field.seen.includes(value) : value < field.seen[0] || value > field.seen.at(-1);
}

// The patient on the form, and the labels of any fields that hold no number.
function readForm({ fields, outcomes }) {
  const patient = outcomes[0].usual.map(() => NaN);
  const unreadable = [];
  for (const field of fields) {
    const control = document.getElementById(`field-${field.position}`);
    if (!field.levels.length) patient[field.position] = control.valueAsNumber;
    else if (control.selectedIndex > 0) patient[field.position] = control.selectedIndex - 1;
    let note = "";
    if (isUnusual(field, patient[field.position])) {
      note = field.levels.length ? "No development patient had this." : `Outside the development range, ${field.range}.`;
    }
    if (control.validity.badInput) {
      note = "This is not a number.";
      unreadable.push(field.label);
    }
    document.getElementById(`field-${field.position}-note`).textContent = note;
  }
  return { patient, unreadable };
}

function whyNoRisk(fields, patient, unreadable) {
  const missing = fields.filter((field) => Number.isNaN(patient[field.position]));
  const score = missing.find((field) => field.is_score);
  if (unreadable.length) return `Correct ${unreadable.join(", ")} to see the risk.`;
  if (fields.length && missing.length === fields.length) return "Enter the patient's values to see the risk.";
  return score ? `Enter ${score.label} to see the risk.` : "";
}

function doubts(model, fields, patient) {
  const missing = fields.filter((field) => Number.isNaN(patient[field.position]));
  const unusual = fields.filter((field) => isUnusual(field, patient[field.position]));
  const sentences = [];
  if (missing.length) {
    const filled = missing.map((field) => `${field.label} (${shown(field, model.usual[field.position])})`);
    sentences.push(`Missing, so a usual value stands in: ${filled.join("; ")}. No interval allows for that.`);
  }
  if (unusual.length) {
    const labels = unusual.map((field) => field.label).join("; ");
    sentences.push(`Outside the development range, where the model is untested: ${labels}.`);
  }
  return sentences.join(" ");
}

function decision(risk, { threshold, groups }) {
  const sentences = [];
  if (groups) sentences.push(`Risk group: ${groups.names[groups.cuts.filter((cut) => risk >= cut).length]}.`);
  if (threshold) {
    sentences.push(`This is ${risk >= threshold ? "at or above" : "below"} the study's threshold of ${percent(threshold)}.`);
  }
  return sentences.join(" ");
}

function showRisks(section, risks, limits) {
  section.querySelectorAll(".risk").forEach((row, i) => {
    const output = row.querySelector("output");
    output.textContent = percent(risks[i]);
    output.dataset.risk = risks[i];
    if (!limits.length) return;
    [output.dataset.low, output.dataset.high] = limits[i];
    row.querySelector("small").textContent = `95% interval ${limits[i].map(percent).join(" to ")}`;
  });
}

function showHundred(section, risk, target) {
  const count = Math.round(100 * risk);
  const text = `Of 100 patients like this one, about ${count} would have this outcome (the filled circles): ${target}.`;
  section.querySelector(".hundred").textContent = text;
  section.querySelector(".people").setAttribute("aria-label", `${count} of 100 circles are filled`);
  section.querySelectorAll(".people i").forEach((person, i) => person.classList.toggle("has", i < count));
}

function showDrivers(section, model, fields, patient) {
  const credit = contributionsOf(model, patient);
  const size = (field) => Math.abs(credit[field.position]);
  const drivers = fields.filter((field) => size(field) >= 0.0005).sort((a, b) => size(b) - size(a));
  const items = drivers.map((field) => {
    const item = document.createElement("li");
    const bar = document.createElement("i");
    item.className = credit[field.position] > 0 ? "raises" : "lowers";
    item.dataset.name = field.name;
    item.dataset.contribution = credit[field.position];
    const value = shown(field, patient[field.position]);
    item.append(`${field.label}, ${value}: ${item.className} it by ${(100 * size(field)).toFixed(1)}`, bar);
    bar.style.width = `${(100 * size(field)) / size(drivers[0])}%`;
    return item;
  });
  section.querySelector(".why").hidden = !fields.length;
  section.querySelector(".drivers").replaceChildren(...items);
  section.querySelector(".usual").textContent =
    `A patient with the usual value of everything has a risk of ${percent(risksOf(model, model.usual).at(-1))}. ` +
    (items.length ? "These are the differences from that, in percentage points. They are not causes." : "So has this one.");
}

function update(numbers) {
  const { patient, unreadable } = readForm(numbers);
  const headlines = [];
  numbers.outcomes.forEach((model, number) => {
    const section = document.getElementById(`outcome-${number}`);
    const fields = numbers.fields.filter((field) => model.used.includes(field.position));
    const waiting = whyNoRisk(fields, patient, unreadable);
    section.querySelector(".waiting").textContent = waiting;
    section.querySelector(".answer").hidden = Boolean(waiting);
    if (waiting) return;

    const risks = risksOf(model, patient);
    const doubt = doubts(model, fields, patient);
    showRisks(section, risks, limitsOf(model, patient, numbers));
    Object.assign(section.querySelector(".doubts"), { textContent: doubt, hidden: !doubt });
    section.querySelector(".decision").textContent = decision(risks.at(-1), numbers);
    showHundred(section, risks.at(-1), model.targets.at(-1));
    showDrivers(section, model, fields, patient);
    const aside = doubt ? ", with missing or unusual values" : "";
    headlines.push(`Risk of ${model.targets.at(-1)}: ${percent(risks.at(-1))}${aside}.`);
  });
  const hidden = !headlines.length || !numbers.fields.length;
  Object.assign(document.getElementById("headline"), { textContent: headlines.join(" "), hidden });
}

const numbers = JSON.parse(document.getElementById("numbers").textContent);
for (const event of ["input", "change", "keyup"]) document.addEventListener(event, () => update(numbers));
document.addEventListener("reset", () => setTimeout(() => update(numbers)));
document.addEventListener("submit", (event) => event.preventDefault());
update(numbers);
