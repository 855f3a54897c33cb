// Finding and creating elements. Labels and names are users' text, so they only become text nodes.

/** @param {string} id */
export const getElement = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
export const getInput = (id) => /** @type {HTMLInputElement} */ (getElement(id));

/** @param {string} id @param {string} text */
export function setText(id, text) {
  getElement(id).textContent = text;
}

/** @param {string} id @param {boolean} isVisible */
export function setVisible(id, isVisible) {
  getElement(id).hidden = !isVisible;
}

/** @param {string} id @param {Node[]} children */
export function setChildren(id, children) {
  getElement(id).replaceChildren(...children);
}

/** @param {string} id @param {string[]} lines */
export function setLines(id, lines) {
  setChildren(
    id,
    lines.map((line) => createElement("li", {}, line)),
  );
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {NoInfer<Partial<HTMLElementTagNameMap[Tag]>>} properties
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** @param {string} text */
export const createDetail = (text) => createElement("span", { className: "muted" }, text);

/** A table row with a bar. @param {Node | string} heading @param {number | null} fraction */
export function createBarRow(heading, fraction) {
  const bar = createElement("div", { className: "bar" });
  bar.style.width = formatPercent(fraction ?? 0);
  return createElement(
    "tr",
    {},
    createElement("th", { scope: "row" }, heading),
    createElement("td", {}, createElement("div", { className: "track" }, bar)),
    createElement("td", {}, fraction === null ? "–" : formatPercent(fraction)),
  );
}

/** @param {number} fraction */
export const formatPercent = (fraction) => `${(100 * fraction).toFixed(1)}%`;

/** @param {number} count @param {string} noun */
export const formatCount = (count, noun) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
