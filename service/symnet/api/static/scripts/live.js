// Classifying the camera's frames over the stream.

import { openStream } from "./api.js";
import { captureFrames } from "./capture.js";
import { getElement, setText } from "./dom.js";
import { getModelName } from "./models.js";
import { clearOutput, renderPrediction } from "./result.js";

/** Aborted while no stream is open. */
let controller = new AbortController();
controller.abort();

export const isLive = () => !controller.signal.aborted;

export function stopLive() {
  controller.abort();
}

/** Resolves when the stream is stopped, and rejects when the service ends it. */
export async function runLive() {
  controller = new AbortController();
  const { signal } = controller;
  const socket = openStream(getModelName());
  let failure = "The stream was closed. Check the key and the connection.";
  socket.onmessage = ({ data }) => {
    const message = JSON.parse(data);
    if (message.code) {
      failure = message.detail;
      socket.close();
    } else if (!signal.aborted) {
      renderPrediction(message);
    }
  };
  setText("caption", "Live camera");
  clearOutput("Waiting for the first window of frames…");
  getElement("live").ariaPressed = "true";
  try {
    for await (const frame of captureFrames("live-camera")) {
      if (signal.aborted) return;
      if (socket.readyState > WebSocket.OPEN) throw new Error(failure);
      // On a slow connection, frames are dropped instead of queued.
      if (socket.readyState === WebSocket.OPEN && !socket.bufferedAmount) socket.send(frame);
    }
  } finally {
    socket.close();
    if (controller.signal === signal) {
      stopLive();
      getElement("live").ariaPressed = "false";
    }
  }
}
