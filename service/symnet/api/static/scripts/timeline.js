// Rendering a timeline: a band of segments above the signal or the frames, and a list of them.

import {
  createDetail,
  createElement,
  formatPercent,
  getElement,
  setChildren,
  setLines,
  setVisible,
} from "./dom.js";

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";
const GOLDEN_ANGLE = 137.5;

/** @param {Timeline} timeline @param {string[]} labels */
export function renderTimeline({ segments, warnings, frames, trace }, labels) {
  /** @param {Segment} segment */
  function createLabel({ label, unknown }) {
    const className = unknown ? "segment unknown" : "segment";
    const title = unknown || label === null ? "unknown" : label;
    const element = createElement("div", { className, title }, title);
    element.style.setProperty("--hue", String(260 + GOLDEN_ANGLE * labels.indexOf(title)));
    return element;
  }

  const bands = segments.map((segment) => {
    const band = createLabel(segment);
    band.style.left = `${(100 * segment.start) / frames}%`;
    band.style.width = `${(100 * (segment.end - segment.start)) / frames}%`;
    return band;
  });
  const items = segments.map((segment) => {
    const confidence = segment.unknown ? "" : formatPercent(segment.confidence);
    return createElement(
      "li",
      {},
      createLabel(segment),
      createDetail(formatSpan(segment)),
      confidence,
    );
  });
  setVisible("placeholder", false);
  setVisible("timeline", true);
  setChildren("timeline", bands);
  setChildren("segments", items);
  setLines("notes", warnings);
  if (trace) {
    getElement("thumbnails").className = "";
    setChildren("thumbnails", [drawTrace(trace.channels)]);
  }
}

/** One lane for each channel, filled between its extremes. @param {Channel[]} channels */
function drawTrace(channels) {
  const svg = document.createElementNS(SVG_NAMESPACE, "svg");
  svg.setAttribute("viewBox", `0 0 1 ${channels.length}`);
  svg.setAttribute("preserveAspectRatio", "none");
  for (const [lane, { minimum, maximum }] of channels.entries()) {
    const top = Math.max(...maximum);
    const range = top - Math.min(...minimum) || 1;
    /** @param {number} value @param {number} index */
    const formatPoint = (value, index) =>
      `${(index + 0.5) / maximum.length},${lane + 0.05 + (0.9 * (top - value)) / range}`;
    const points = [...maximum.map(formatPoint), ...minimum.map(formatPoint).reverse()];
    const outline = svg.appendChild(document.createElementNS(SVG_NAMESPACE, "polygon"));
    outline.setAttribute("points", points.join(" "));
    outline.setAttribute("vector-effect", "non-scaling-stroke");
  }
  return svg;
}

/** @param {Segment} segment */
function formatSpan({ start, end, start_seconds: startSeconds, end_seconds: endSeconds }) {
  if (startSeconds === null || endSeconds === null) return `${start} to ${end}`;
  return `${startSeconds.toFixed(1)} to ${endSeconds.toFixed(1)} s`;
}
