// Rendering a probe's preview and its result.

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

const MAX_SCORE_ROWS = 6;

/** Remove the previous probe's output, and show a status in its place. @param {string} status */
export function clearOutput(status) {
  setText("placeholder", status);
  setVisible("placeholder", status !== "");
  for (const id of ["result", "timeline"]) setVisible(id, false);
  for (const id of ["notes", "scores", "neighbors", "segments", "thumbnails"]) setChildren(id, []);
}

/** @param {string} name @param {Preview | undefined} preview */
export function renderPreview(name, preview) {
  setText("caption", preview ? `${name}: ${describeShape(preview)}` : name);
  if (!preview) return;
  getElement("thumbnails").className = preview.kind;
  setChildren(
    "thumbnails",
    preview.pictures.map((src) => createElement("img", { src, alt: "" })),
  );
}

/** @param {Prediction} prediction */
export function renderPrediction({ label, confidence, unknown }) {
  setVisible("placeholder", false);
  setVisible("result", true);
  getElement("result").classList.toggle("unknown", unknown);
  setText("label", unknown || label === null ? "Unknown" : label);
  const explanation = `It resembles no class.${label ? ` The nearest is ${label}.` : ""}`;
  setText("confidence", unknown ? explanation : `${formatPercent(confidence)} confidence`);
}

/** @param {Result} result */
export function renderResult(result) {
  renderPrediction(result);
  const skipped = result.skipped.map(({ name, reason }) => `Skipped ${name}: ${reason}`);
  setLines("notes", [...result.warnings, ...skipped]);
  // Sorted again, because JavaScript puts keys that look like integers first.
  const scores = Object.entries(result.scores).sort((first, second) => second[1] - first[1]);
  if (scores.length > MAX_SCORE_ROWS) {
    const others = scores.splice(MAX_SCORE_ROWS - 1);
    scores.push([`${others.length} others`, others.reduce((sum, [, score]) => sum + score, 0)]);
  }
  setChildren(
    "scores",
    scores.map(([label, score]) => createBarRow(label, score)),
  );
  setChildren(
    "neighbors",
    result.neighbors.map(({ name, label, distance }) =>
      createElement("li", {}, `${label} / ${name}`, createDetail(distance.toPrecision(3))),
    ),
  );
}

/** @param {Preview} preview */
function describeShape({ kind, shape: [rowCount, columnCount] }) {
  if (kind === "frames") return formatCount(rowCount, "frame");
  if (kind === "matrix") return `a ${rowCount}×${columnCount} matrix`;
  return `${formatCount(rowCount, "row")} of ${formatCount(columnCount, "channel")}`;
}
