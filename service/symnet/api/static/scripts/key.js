// The key: from the link that the server prints, or from the form. It lasts as long as the tab.

import { createAction } from "./actions.js";
import { fetchJson, ServiceError, setKey } from "./api.js";
import { getElement, getInput, setText } from "./dom.js";
import { refreshModels } from "./models.js";

const STORAGE_NAME = "symnet-key";

export function initializeKey() {
  const input = getInput("key");
  input.value = sessionStorage.getItem(STORAGE_NAME) ?? "";
  input.oninput = () => setKey(input.value.trim());
  getElement("key-form").onsubmit = createAction(applyKey);
  window.onhashchange = createAction(applyKey);
}

/** Check the key with the service, say what it allows, and load the models. */
export async function applyKey() {
  const input = getInput("key");
  input.value = takeKeyFromUrl() ?? input.value;
  const key = input.value.trim();
  setKey(key);
  try {
    const { access } = await fetchJson("GET", ["access"]);
    sessionStorage.setItem(STORAGE_NAME, key);
    const restriction = `${key ? "Key accepted. " : ""}Training and changes need the admin key.`;
    setText("key-status", access === "admin" ? "Admin key accepted." : restriction);
  } catch (error) {
    if (error instanceof ServiceError && error.status === 401) {
      sessionStorage.removeItem(STORAGE_NAME);
      setText("key-status", key ? "This key is wrong." : "A key is required.");
    }
    throw error;
  }
  await refreshModels();
}

/** A fragment is never sent to a server. Replacing the history entry also keeps it out of there. */
function takeKeyFromUrl() {
  const key = new URLSearchParams(location.hash.slice(1)).get("key");
  history.replaceState(null, "", location.pathname + location.search);
  return key;
}
