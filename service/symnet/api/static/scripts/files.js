// Files that the user chooses or drops, with their relative paths.

import { createAction } from "./actions.js";
import { formatCount, getElement, getInput } from "./dom.js";

/**
 * Connect a section's file inputs, their `choose-ID` buttons, and drops on the section.
 * @param {string} sectionId
 * @param {string[]} inputIds
 * @param {(uploads: Upload[]) => unknown} onUploads
 */
export function listenForUploads(sectionId, inputIds, onUploads) {
  for (const id of inputIds) {
    const input = getInput(id);
    getElement(`choose-${id}`).onclick = () => input.click();
    input.onchange = createAction(() => {
      const uploads = listFiles(input.files ?? []);
      input.value = ""; // Otherwise choosing the same file again would fire no event.
      return uploads.length && onUploads(uploads);
    });
  }
  const section = getElement(sectionId);
  section.ondragover = () => section.classList.add("dragging");
  section.ondragleave = () => section.classList.remove("dragging");
  section.ondrop = createAction(async ({ dataTransfer }) => {
    section.classList.remove("dragging");
    const uploads = dataTransfer ? await listDroppedFiles(dataTransfer) : [];
    return uploads.length && onUploads(uploads);
  });
}

/** The name of the one file or directory that holds all uploads, if any. @param {Upload[]} uploads */
export function getRootName(uploads) {
  const [first, ...others] = new Set(uploads.map(({ path }) => path.split("/")[0]));
  return others.length ? undefined : first;
}

/** @param {Upload[]} uploads */
export const describeUploads = (uploads) =>
  getRootName(uploads) ?? formatCount(uploads.length, "file");

/** @param {Iterable<File>} files */
function listFiles(files) {
  return [...files].map((file) => ({ path: file.webkitRelativePath || file.name, file }));
}

/** @param {DataTransfer} transfer */
function listDroppedFiles(transfer) {
  const entries = [...transfer.items].flatMap((item) => item.webkitGetAsEntry() ?? []);
  const hasDirectory = entries.some((entry) => entry.isDirectory);
  return hasDirectory ? walkEntries(entries) : listFiles(transfer.files);
}

/** @param {FileSystemEntry[]} entries @returns {Promise<Upload[]>} */
async function walkEntries(entries) {
  const uploads = entries.map(async (entry) => {
    if (entry.isDirectory) {
      return walkEntries(await listChildren(/** @type {FileSystemDirectoryEntry} */ (entry)));
    }
    const fileEntry = /** @type {FileSystemFileEntry} */ (entry);
    return { path: entry.fullPath.slice(1), file: await new Promise(fileEntry.file.bind(entry)) };
  });
  return (await Promise.all(uploads)).flat();
}

/** @param {FileSystemDirectoryEntry} directory */
async function listChildren(directory) {
  const reader = directory.createReader();
  const children = [];
  // readEntries returns at most 100 entries a call.
  for (;;) {
    const batch = await new Promise(reader.readEntries.bind(reader));
    if (!batch.length) return children;
    children.push(...batch);
  }
}
