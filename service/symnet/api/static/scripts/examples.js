// The training examples: chosen, dropped or recorded, and held in the browser until training.

import { createButton, createExclusiveAction } from "./actions.js";
import { captureFrames, EXAMPLE_FRAME_COUNT, recordSound } from "./capture.js";
import {
  createDetail,
  createElement,
  formatCount,
  getElement,
  getInput,
  setChildren,
  setText,
} from "./dom.js";
import { getRootName, listenForUploads } from "./files.js";

/** Paths are relative to DATA: `CLASS/SET…`, or one name for an archive. @type {Upload[]} */
let examples = [];
let recordingCount = 0;

export const getExamples = () => examples;

export function initializeExamples() {
  listenForUploads("train-step", ["data-directory", "data-files"], (uploads) =>
    addExamples(removeDataDirectory(uploads)),
  );
  getElement("record-form").onsubmit = createExclusiveAction(recordExample);
}

/**
 * A lone directory of directories is DATA itself. One with only files is a class.
 * @param {Upload[]} uploads
 */
function removeDataDirectory(uploads) {
  const isData = getRootName(uploads) && uploads.some(({ path }) => path.split("/").length > 2);
  return uploads
    .map(({ path, file }) => ({ path: isData ? path.slice(path.indexOf("/") + 1) : path, file }))
    .filter(({ path }) => !path.split("/").some((name) => name.startsWith(".")));
}

/** @param {SubmitEvent} event */
async function recordExample({ submitter }) {
  const path = `${getInput("record-label").value.trim()}/recording-${++recordingCount}`;
  setText("record-status", "Recording for two seconds…");
  try {
    const usesCamera = submitter?.getAttribute("value") === "camera";
    addExamples(usesCamera ? await recordFrames(path) : [{ path, file: await recordSound() }]);
    setText("record-status", "Record at least three examples of each of two or more classes.");
  } catch (error) {
    setText("record-status", "");
    throw error;
  }
}

/** @param {string} directory */
async function recordFrames(directory) {
  /** @type {Upload[]} */
  const frames = [];
  for await (const file of captureFrames("record-camera")) {
    frames.push({ path: `${directory}/${frames.length + 1}.jpg`, file });
    if (frames.length === EXAMPLE_FRAME_COUNT) break;
  }
  return frames;
}

/** A file replaces an earlier one with the same path. @param {Upload[]} uploads */
function addExamples(uploads) {
  examples = [...new Map([...examples, ...uploads].map((item) => [item.path, item])).values()];
  renderExamples();
}

function renderExamples() {
  const groups = [...Map.groupBy(examples, ({ path }) => path.split("/")[0] ?? "")];
  setChildren(
    "example-labels",
    groups.map(([name]) => new Option(name)),
  );
  setChildren(
    "examples",
    groups.map(([name, uploads]) => createGroupItem(name, uploads)),
  );
}

/** @param {string} name @param {Upload[]} uploads */
function createGroupItem(name, uploads) {
  const setNames = new Set(uploads.flatMap(({ path }) => path.split("/")[1] ?? []));
  const removeButton = createButton("×", `Remove the examples of ${name}`, () => {
    const removed = new Set(uploads);
    examples = examples.filter((upload) => !removed.has(upload));
    renderExamples();
  });
  const count = createDetail(setNames.size ? formatCount(setNames.size, "example") : "");
  return createElement("li", {}, name, count, removeButton);
}
