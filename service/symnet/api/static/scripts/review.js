// The model's accuracy and audit, and corrections to its gallery.

import { createButton, createExclusiveAction } from "./actions.js";
import { fetchJson, sendRequest } from "./api.js";
import {
  createBarRow,
  createDetail,
  createElement,
  formatCount,
  formatPercent,
  getElement,
  setChildren,
  setLines,
  setText,
  setVisible,
} from "./dom.js";
import { getModelRoute, getSetRoute, refreshModels, subscribeToModel } from "./models.js";

/** The class whose sets are listed. @type {string | undefined} */
let openLabel;

export function initializeReview() {
  subscribeToModel(renderReview);
  getElement("delete-class").onclick = createExclusiveAction(deleteOpenClass);
}

/** @param {ModelSummary | undefined} model */
async function renderReview(model) {
  setVisible("review-step", model !== undefined);
  if (!model) return;
  renderAccuracy(model);
  /** @type {Audit} */
  const audit = await fetchJson("GET", getModelRoute("audit"));
  setVisible("suspect-panel", audit.suspects.length > 0);
  setChildren("suspects", audit.suspects.map(createSuspectItem));
  setLines(
    "duplicates",
    audit.duplicates.map((sets) => `Copies or overlaps: ${sets.map(formatSet).join(", ")}`),
  );
  await renderClasses(model, new Map(Object.entries(audit.recall)));
}

/** @param {ModelSummary} model */
function renderAccuracy({ accuracy, accuracy_interval: interval, grouped }) {
  setText("accuracy", accuracy === null ? "Not measured" : formatPercent(accuracy));
  const range = interval ? `; 95% interval ${interval.map(formatPercent).join(" to ")}` : "";
  const method = `on left-out ${grouped ? "groups" : "sets"}${range}`;
  setText("interval", accuracy === null ? "Each class needs two independent sets." : method);
}

/** @param {ModelSummary} model @param {Map<string, number | null>} recalls */
async function renderClasses(model, recalls) {
  const label = model.classes.find((candidate) => candidate === openLabel);
  const rows = model.classes.map((name) => {
    const button = createButton(name, `List the sets of ${name}`, () => {
      openLabel = name === label ? undefined : name;
      return renderClasses(model, recalls);
    });
    button.ariaPressed = String(name === label);
    button.append(createDetail(formatCount(model.sets[name] ?? 0, "set")));
    return createBarRow(button, recalls.get(name) ?? null);
  });
  /** @type {{sets: GallerySet[]}} */
  const { sets } = label
    ? await fetchJson("GET", getModelRoute("classes", label, "sets"))
    : { sets: [] };
  setChildren("classes", rows);
  setVisible("class-panel", label !== undefined);
  setText("class-title", `Sets of ${label}`);
  setChildren(
    "sets",
    sets.map((set) => createSetItem(set, model.classes)),
  );
}

/** @param {Audit["suspects"][number]} suspect */
function createSuspectItem(suspect) {
  const { name, predicted, confidence } = suspect;
  return createElement(
    "li",
    {},
    formatSet(suspect),
    createDetail(`resembles ${predicted} (${formatPercent(confidence)})`),
    createButton(`Move to ${predicted}`, `Move ${name} to ${predicted}`, () =>
      moveSet(suspect, predicted),
    ),
    createDeleteButton(suspect),
  );
}

/** @param {GallerySet} set @param {string[]} labels */
function createSetItem(set, labels) {
  const options = labels
    .filter((label) => label !== set.label)
    .map((label) => new Option(label, label));
  const target = createElement("select", { ariaLabel: `New class of ${set.name}` }, ...options);
  const moveButton = createButton("Move to", `Move ${set.name}`, () => moveSet(set, target.value));
  return createElement(
    "li",
    {},
    createDetail(set.name),
    moveButton,
    target,
    createDeleteButton(set),
  );
}

/** @param {GallerySet} set */
function createDeleteButton(set) {
  return createButton("Delete", `Delete ${set.name}`, async () => {
    if (!confirm(`Delete ${set.name} from the class ${set.label}?`)) return;
    await sendRequest("DELETE", getSetRoute(set));
    await refreshModels();
  });
}

/** @param {GallerySet} set @param {string} label */
async function moveSet(set, label) {
  await sendRequest("PATCH", getSetRoute(set), { json: { label } });
  await refreshModels();
}

async function deleteOpenClass() {
  if (!openLabel || !confirm(`Delete the class ${openLabel} with all its sets?`)) return;
  await sendRequest("DELETE", getModelRoute("classes", openLabel));
  await refreshModels();
}

/** @param {GallerySet} set */
const formatSet = ({ label, name }) => `${label} / ${name}`;
