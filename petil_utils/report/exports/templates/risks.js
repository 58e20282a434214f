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
  const nudged = sums.map((_, cause) => logHazards(model, sums.map((x, i) => x + (i === cause) * nudge)));
  return logHazards(model, sums).map((score, horizon) => {
    const slopes = nudged.map((moved) => (moved[horizon] - score) / nudge);
    const variance = sum(slopes.map((slope, cause) => slope ** 2 * bySum[cause][horizon]));
    return around(score, variance).map(fromLogHazard);
  });
}

function logHazards(model, sums) {
  if (sums.length > 1) return incidence(model.incidence, sums).map(logHazard);
  return incidence(model.incidence, [0]).map((risk) => sums[0] + logHazard(risk));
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
