// The page's entry point.

import { createAction, showError } from "./actions.js";
import { getElement } from "./dom.js";
import { initializeExamples } from "./examples.js";
import { applyKey, initializeKey } from "./key.js";
import { getModelName, refreshModels } from "./models.js";
import { initializeProbe } from "./probe.js";
import { initializeReview } from "./review.js";
import { initializeTraining } from "./training.js";
import { initializeVersions } from "./versions.js";

initializeKey();
initializeExamples();
initializeTraining();
initializeReview();
initializeVersions();
initializeProbe();

getElement("model").onchange = createAction(() => refreshModels(getModelName()));
getElement("error").onclick = () => showError("");
// Otherwise a file dropped outside a section would replace the page, and its examples.
document.ondragover = document.ondrop = (event) => event.preventDefault();

applyKey().catch((error) => showError(error.message));
