// The camera and the microphone.

import { getElement } from "./dom.js";

// Examples and the live stream have the same frame rate, so that their motion matches.
const FRAME_MILLISECONDS = 125;
const FRAME_WIDTH = 320;
export const EXAMPLE_FRAME_COUNT = 16;
const SOUND_MILLISECONDS = 2000;

/** @param {number} milliseconds */
export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Yield JPEG frames, shown in a video element, until the caller stops. @param {string} videoId */
export async function* captureFrames(videoId) {
  const video = /** @type {HTMLVideoElement} */ (getElement(videoId));
  const stream = await openDevice({ video: true });
  try {
    video.srcObject = stream;
    video.hidden = false;
    await video.play();
    const height = Math.round((FRAME_WIDTH * video.videoHeight) / video.videoWidth);
    const canvas = new OffscreenCanvas(FRAME_WIDTH, height);
    await sleep(4 * FRAME_MILLISECONDS); // A camera's first frames precede its auto-exposure.
    for (;;) {
      const interval = sleep(FRAME_MILLISECONDS);
      canvas.getContext("2d")?.drawImage(video, 0, 0, canvas.width, canvas.height);
      yield await canvas.convertToBlob({ type: "image/jpeg", quality: 0.9 });
      await interval;
    }
  } finally {
    video.hidden = true;
    closeDevice(stream);
  }
}

/** @returns {Promise<Blob>} */
export async function recordSound() {
  // Speech enhancement would remove the sounds that are not speech.
  const audio = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
  const stream = await openDevice({ audio });
  try {
    const recorder = new MediaRecorder(stream);
    recorder.start();
    await sleep(SOUND_MILLISECONDS);
    return await new Promise((resolve) => {
      recorder.ondataavailable = (event) => resolve(event.data);
      recorder.stop();
    });
  } finally {
    closeDevice(stream);
  }
}

/** @param {MediaStreamConstraints} constraints */
function openDevice(constraints) {
  const device = constraints.video ? "camera" : "microphone";
  if (!isSecureContext) throw new Error(`Browsers allow the ${device} only on HTTPS or localhost.`);
  return navigator.mediaDevices.getUserMedia(constraints).catch((error) => {
    throw new Error(`The ${device} cannot be opened: ${error.message}`);
  });
}

/** @param {MediaStream} stream */
function closeDevice(stream) {
  for (const track of stream.getTracks()) track.stop();
}
