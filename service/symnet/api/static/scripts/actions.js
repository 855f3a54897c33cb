// Event handlers that report their errors, run once at a time, and keep the keyboard focus.

import { createElement, setText, setVisible } from "./dom.js";

/** @param {string} message An empty message hides the alert. */
export function showError(message) {
  setText("error", message);
  setVisible("error", message !== "");
}

/**
 * @template {Event} EventType
 * @param {(event: EventType) => unknown} handler
 * @returns {(event: EventType) => Promise<void>}
 */
export function createAction(handler) {
  return async (event) => {
    event.preventDefault();
    const restoreFocus = saveFocus();
    showError("");
    try {
      await handler(event);
    } catch (error) {
      showError(error instanceof Error ? error.message : String(error));
    }
    restoreFocus();
  };
}

/**
 * An action that ignores events while it runs, so that a double click makes one change.
 * @template {Event} EventType
 * @param {(event: EventType) => unknown} handler
 * @returns {(event: EventType) => Promise<void>}
 */
export function createExclusiveAction(handler) {
  const action = createAction(handler);
  let isRunning = false;
  return async (event) => {
    event.preventDefault();
    if (isRunning) return;
    isRunning = true;
    await action(event);
    isRunning = false;
  };
}

/** @param {Node | string} content @param {string} ariaLabel @param {() => unknown} handler */
export function createButton(content, ariaLabel, handler) {
  const onclick = createExclusiveAction(handler);
  return createElement("button", { type: "button", ariaLabel, onclick }, content);
}

/** If the focused element disappears, the returned function focuses its replacement or heading. */
function saveFocus() {
  const focused = document.activeElement;
  const section = focused?.closest("section");
  return () => {
    if (!section || (focused?.isConnected && focused.checkVisibility())) return;
    if (document.activeElement !== document.body && document.activeElement !== focused) return;
    const replacement = [...section.querySelectorAll("button")].find(
      (button) => button.ariaLabel && button.ariaLabel === focused?.ariaLabel,
    );
    const heading = (section.hidden ? document : section).querySelector("h2");
    (replacement ?? heading)?.focus({ preventScroll: true });
  };
}
