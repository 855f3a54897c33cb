// Requests to the service. URLs are relative, so that the page also works under a proxy's prefix.

/** @typedef {{query?: Record<string, string>, uploads?: Upload[], json?: object}} RequestOptions */

export class ServiceError extends Error {
  /** @param {string} message @param {number} status */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

let currentKey = "";

/** @param {string} key */
export function setKey(key) {
  currentKey = key;
}

/** @param {string} method @param {string[]} segments @param {RequestOptions} options */
export async function sendRequest(method, segments, { query, uploads, json } = {}) {
  const headers = new Headers(json ? { "Content-Type": "application/json" } : {});
  // A header value is a string of bytes, so the key is encoded first.
  const keyBytes = String.fromCharCode(...new TextEncoder().encode(currentKey));
  if (currentKey) headers.set("Authorization", `Bearer ${keyBytes}`);
  const body = uploads ? buildForm(uploads) : json ? JSON.stringify(json) : null;
  const response = await fetch(buildUrl(segments, query), { method, headers, body }).catch(() => {
    throw new Error("The service cannot be reached.");
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => null);
  const detail =
    response.status === 401
      ? "This needs a valid key; a change to a model needs the admin key. Enter it at the top."
      : (problem?.detail ?? `The service answered ${response.status}.`);
  throw new ServiceError(detail, response.status);
}

/** @param {string} method @param {string[]} segments @param {RequestOptions} [options] */
export async function fetchJson(method, segments, options) {
  return (await sendRequest(method, segments, options)).json();
}

/** @param {string} modelName */
export function openStream(modelName) {
  const url = buildUrl(["classify", "stream"], { model: modelName });
  // A browser cannot set Authorization on a WebSocket, so the key travels as a subprotocol.
  const token = encodeURIComponent(currentKey).replaceAll("(", "%28").replaceAll(")", "%29");
  return new WebSocket(url, token ? ["bearer", token] : []);
}

/** @param {string[]} segments @param {Record<string, string>} query */
function buildUrl(segments, query = {}) {
  if (segments.some((segment) => segment === "." || segment === "..")) {
    throw new Error("A name cannot be '.' or '..'.");
  }
  const parameters = new URLSearchParams(Object.entries(query).filter(([, value]) => value));
  return `${segments.map(encodeURIComponent).join("/")}?${parameters}`;
}

/** @param {Upload[]} uploads */
function buildForm(uploads) {
  const form = new FormData();
  for (const { path, file } of uploads) form.append("file", file, path);
  return form;
}
