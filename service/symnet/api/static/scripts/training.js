// Starting a training job, and following it to its end.

import { createAction, createExclusiveAction } from "./actions.js";
import { fetchJson, ServiceError, sendRequest } from "./api.js";
import { sleep } from "./capture.js";
import { getElement, getInput, setLines, setText, setVisible } from "./dom.js";
import { getExamples } from "./examples.js";
import { refreshModels, subscribeToModel } from "./models.js";

const POLL_MILLISECONDS = 300;

/** @type {string[]} */
let modelNames = [];

export function initializeTraining() {
  getElement("train-form").onsubmit = createExclusiveAction(trainModel);
  subscribeToModel((_, models) => {
    modelNames = models.map((model) => model.name);
  });
}

async function trainModel() {
  const name = getInput("model-name").value.trim();
  if (!getExamples().length) throw new Error("Add examples first: drop a folder, or record some.");
  const question = `Replace the model ${name}? You can roll back under Versions.`;
  if (modelNames.includes(name) && !confirm(question)) return;

  const progress = getElement("job-progress");
  progress.removeAttribute("value");
  progress.hidden = false;
  setLines("job-notes", []);
  setText("job-status", "Uploading…");
  try {
    const job = await followJob(await submitJob(name, readOptions()));
    if (job.status === "failed") throw new Error(job.error?.detail);
    setLines("job-notes", job.notes);
    if (job.status === "succeeded") await refreshModels(name);
    setText("job-status", job.status === "succeeded" ? `Trained ${name}.` : "Cancelled.");
  } catch (error) {
    setText("job-status", "No model was written.");
    throw error;
  } finally {
    progress.hidden = true;
    setVisible("cancel-job", false);
  }
}

function readOptions() {
  const form = new FormData(/** @type {HTMLFormElement} */ (getElement("train-form")));
  return Object.fromEntries([...form].map(([name, value]) => [name, String(value).trim()]));
}

/**
 * @param {string} name
 * @param {Record<string, string>} query
 * @returns {Promise<string[]>} The job's route.
 */
async function submitJob(name, query) {
  try {
    const options = { query, uploads: getExamples() };
    const response = await sendRequest("POST", ["models", name, "train"], options);
    return response.headers.get("Location")?.split("/").slice(-2) ?? [];
  } catch (error) {
    const isConflict = error instanceof ServiceError && error.status === 409;
    if (!isConflict || query.drop_enrolled) throw error;
    if (!confirm(`${error.message}\n\nTrain anyway, and discard those changes?`)) throw error;
    return submitJob(name, { ...query, drop_enrolled: "true" });
  }
}

/** @param {string[]} route @returns {Promise<Job>} */
async function followJob(route) {
  getElement("cancel-job").onclick = createAction(() => sendRequest("DELETE", route));
  setVisible("cancel-job", true);
  for (;;) {
    /** @type {Job} */
    const job = await fetchJson("GET", route);
    if (job.status !== "queued" && job.status !== "running") return job;
    setText(
      "job-status",
      job.status === "queued" ? "Waiting for another job…" : (job.stage ?? "Training…"),
    );
    getElement("job-progress").setAttribute("value", String(job.progress));
    await sleep(POLL_MILLISECONDS);
  }
}
