// The model's file: its versions, rollback, download and deletion.

import { createButton, createExclusiveAction } from "./actions.js";
import { fetchJson, sendRequest } from "./api.js";
import { createDetail, createElement, getElement, setChildren } from "./dom.js";
import { getModelName, getModelRoute, refreshModels, subscribeToModel } from "./models.js";

export function initializeVersions() {
  subscribeToModel(renderVersions);
  getElement("download").onclick = createExclusiveAction(downloadModel);
  getElement("delete-model").onclick = createExclusiveAction(deleteModel);
}

/** @param {ModelSummary | undefined} model */
async function renderVersions(model) {
  if (!model) return;
  /** @type {{versions: Version[]}} */
  const { versions } = await fetchJson("GET", getModelRoute("versions"));
  const items = versions.map(({ version, created, change }) => {
    const control =
      version === model.version
        ? "current"
        : createButton("Roll back", `Roll back to ${change}, ${version}`, () => rollBack(version));
    const time = createDetail(new Date(created).toLocaleString());
    return createElement("li", {}, change, time, control);
  });
  setChildren("versions", items);
}

/** @param {string} version */
async function rollBack(version) {
  await sendRequest("POST", getModelRoute("rollback"), { json: { version } });
  await refreshModels();
}

async function downloadModel() {
  // A plain link could not send the key.
  const file = await (await sendRequest("GET", getModelRoute("file"))).blob();
  const href = URL.createObjectURL(file);
  createElement("a", { href, download: `${getModelName()}.symnet` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

async function deleteModel() {
  if (!confirm(`Delete the model ${getModelName()}? The server keeps its versions.`)) return;
  await sendRequest("DELETE", getModelRoute());
  await refreshModels();
}
