// Trying the model on a probe, and enrolling that probe.

import { createAction, createExclusiveAction } from "./actions.js";
import { fetchJson } from "./api.js";
import { recordSound } from "./capture.js";
import { getElement, getInput, setChildren, setText, setVisible } from "./dom.js";
import { describeUploads, getRootName, listenForUploads } from "./files.js";
import { isLive, runLive, stopLive } from "./live.js";
import { getModelName, getModelRoute, refreshModels, subscribeToModel } from "./models.js";
import { clearOutput, renderPreview, renderResult } from "./result.js";
import { renderTimeline } from "./timeline.js";

const SAMPLE_LABEL = "seven";
const ACCEPTED_INPUT = {
  images: "A photo, a video, a folder or zip of frames",
  tables: "A table with one row for each time step",
  audio: "An audio file",
  matrices: "A table",
};

/** @type {{uploads: Upload[], role?: string} | undefined} */
let probe;
/** @type {ModelSummary | undefined} */
let selectedModel;
/** A model that knows the sample's class. @type {string | undefined} */
let sampleModelName;
/** Identifies the latest request, so that a slower, earlier response is ignored. */
let requestCount = 0;

export function initializeProbe() {
  subscribeToModel(renderModel);
  listenForUploads("try-step", ["files", "directory"], setProbe);
  getElement("role").onchange = createAction(classifyProbe);
  getElement("sample").onclick = createAction(trySample);
  getElement("listen").onclick = createExclusiveAction(trySound);
  getElement("live").onclick = createAction(toggleLive);
  getElement("enroll-form").onsubmit = createExclusiveAction(enrollProbe);
}

/** @param {ModelSummary | undefined} model @param {ModelSummary[]} models */
async function renderModel(model, models) {
  if (model?.name !== selectedModel?.name) stopLive();
  // A probe of another kind would only be refused.
  if (model?.input.kind !== selectedModel?.input.kind) clearProbe();
  selectedModel = model;
  setVisible("try-step", model !== undefined);
  if (!model) return;
  const { kind, matrix_size: size } = model.input;
  sampleModelName = [model, ...models].find(
    ({ input, classes }) => input.kind === "images" && classes.includes(SAMPLE_LABEL),
  )?.name;
  setText("accepted-input", `${ACCEPTED_INPUT[kind]}, or a ${size}×${size} matrix`);
  setVisible("sample", sampleModelName !== undefined);
  setVisible("live", kind === "images");
  setVisible("listen", kind === "audio");
  setChildren(
    "labels",
    model.classes.map((label) => new Option(label, label)),
  );
  await classifyProbe();
}

function clearProbe() {
  probe = undefined;
  requestCount++;
  setText("caption", "");
  setVisible("credit", false);
  setVisible("enroll-form", false);
  clearOutput("The class, the scores and the nearest sets appear here.");
}

/** @param {Upload[]} uploads */
async function setProbe(uploads) {
  stopLive();
  clearProbe();
  probe = { uploads };
  await classifyProbe();
  getElement("output").scrollIntoView({ block: "nearest" });
}

async function classifyProbe() {
  setText("enrolled", "");
  if (!probe) return;
  const current = probe;
  const requestId = ++requestCount;
  const chosenRole = getInput("role").value;
  const trace = chosenRole === "timeline" ? "true" : "";
  const request = { query: { model: getModelName(), trace }, uploads: current.uploads };
  clearOutput("Classifying…");
  renderPreview(describeUploads(current.uploads), undefined);
  try {
    // An input may be too long to preview. If it is unusable, classification reports the cause.
    /** @type {Preview | undefined} */
    const preview = await fetchJson("POST", ["preview"], request).catch(() => undefined);
    current.role = chosenRole || (preview?.kind === "matrix" ? "matrix" : "set");
    const route = { timeline: ["classify", "timeline"], matrix: ["covariance"] }[current.role];
    const body = await fetchJson("POST", route ?? ["classify"], request);
    if (requestId !== requestCount) return;
    renderPreview(describeUploads(current.uploads), preview);
    setVisible("enroll-form", current.role !== "timeline");
    if (current.role !== "timeline") return renderResult(body);
    renderTimeline(body, selectedModel?.classes ?? []);
  } catch (error) {
    if (requestId !== requestCount) return;
    clearOutput("No result.");
    setVisible("enroll-form", false);
    throw error;
  }
}

async function trySample() {
  clearProbe();
  getInput("role").value = "";
  if (sampleModelName !== getModelName()) await refreshModels(sampleModelName);
  await setProbe([{ path: "sample.zip", file: await (await fetch("static/sample.zip")).blob() }]);
  setVisible("credit", true);
}

async function trySound() {
  clearOutput("Recording for two seconds…");
  await setProbe([{ path: "recording", file: await recordSound().finally(clearProbe) }]);
}

async function toggleLive() {
  if (isLive()) return stopLive();
  clearProbe();
  await runLive();
}

async function enrollProbe() {
  if (!probe) return;
  const { uploads, role = "" } = probe;
  const directoryName = uploads[0]?.path.includes("/") ? getRootName(uploads) : undefined;
  const query = { name: getInput("new-name").value.trim() || (directoryName ?? ""), as: role };
  const route = getModelRoute("classes", getInput("new-label").value.trim(), "sets");
  /** @type {GallerySet} */
  const { name, label } = await fetchJson("POST", route, { query, uploads });
  // With its required field empty, the form cannot be submitted again by accident.
  /** @type {HTMLFormElement} */ (getElement("enroll-form")).reset();
  await refreshModels();
  setText("enrolled", `Enrolled ${name} in ${label}.`);
}
