// The calculator's page, which follows risks.js. Whatever came from the study is set as text, and never as markup.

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

// A comma may be the decimal mark, except where it could as well mark thousands. Undefined is unreadable.
function numberIn(typed) {
  const text = typed.trim().replace("−", "-");
  if (!text) return NaN;
  if (!/^[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d{1,2})?$/i.test(text) || /^[+-]?[1-9]\d{0,2},\d{3}$/.test(text)) return undefined;
  return Number(text.replace(",", "."));
}

// The patient on the form, and the labels of any fields that hold no number.
function readForm({ fields, outcomes }) {
  const patient = outcomes[0].usual.map(() => NaN);
  const unreadable = [];
  for (const field of fields) {
    const control = document.getElementById(`field-${field.position}`);
    if (!field.levels.length) patient[field.position] = numberIn(control.value) ?? NaN;
    else if (control.selectedIndex > 0) patient[field.position] = control.selectedIndex - 1;
    let note = "";
    if (isUnusual(field, patient[field.position])) {
      note = field.levels.length ? "No development patient had this." : `Outside the development range, ${field.range}.`;
    }
    if (!field.levels.length && numberIn(control.value) === undefined) {
      note = "Write a number, such as 4.5 or 1200.";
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
for (const event of ["input", "change"]) document.addEventListener(event, () => update(numbers));
document.addEventListener("reset", () => setTimeout(() => update(numbers)));
document.addEventListener("submit", (event) => event.preventDefault());
update(numbers);
