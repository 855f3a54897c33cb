// The selected model. Each section subscribes to it, and renders again when it changes.

import { showError } from "./actions.js";
import { fetchJson } from "./api.js";
import { getInput, setChildren } from "./dom.js";

/** @typedef {(model: ModelSummary | undefined, models: ModelSummary[]) => unknown} Subscriber */

/** @type {Subscriber[]} */
const subscribers = [];

/** @param {Subscriber} subscriber */
export function subscribeToModel(subscriber) {
  subscribers.push(subscriber);
}

export const getModelName = () => getInput("model").value;

/** The route of a resource of the selected model. @param {string[]} segments */
export const getModelRoute = (...segments) => ["models", getModelName(), ...segments];

/** @param {GallerySet} set */
export const getSetRoute = ({ label, name }) => getModelRoute("classes", label, "sets", name);

/** Load the models, and select one. The URL holds its name across reloads. @param {string} [name] */
export async function refreshModels(name) {
  const url = new URL(location.href);
  /** @type {ModelList} */
  const { models, default: defaultName, errors } = await fetchJson("GET", ["models"]);
  const model =
    [name ?? url.searchParams.get("model"), defaultName]
      .map((candidate) => models.find((summary) => summary.name === candidate))
      .find(Boolean) ?? models[0];
  if (model) url.searchParams.set("model", model.name);
  history.replaceState(null, "", url);
  setChildren(
    "model",
    models.map((summary) => new Option(summary.name, summary.name, false, summary === model)),
  );
  if (errors.length) showError(errors.map((error) => error.detail).join("\n"));
  await Promise.all(subscribers.map((subscriber) => subscriber(model, models)));
}
