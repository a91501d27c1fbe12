// Calls the server, and turns every way in which a call can fail into a sentence for the reader.

import {paragraphs} from "./paragraphs.js";

const PREVIEW_BYTES = 20_000;
const BY_STATUS = {
  403: "The server needs a valid API key. Enter it above.",
  404: "The server no longer has the translation.",
  408: "The upload took too long. Check your connection.",
  413: "This is too large for the server. Send it in parts.",
  429: "The server is busy.",
};

/** A failure with a message for the reader. `field` names the control that can remedy it. */
export class Failure extends Error {
  constructor(message, {field, canRetry = false} = {}) {
    super(message);
    Object.assign(this, {field, canRetry});
  }
}

// Paths are relative, so that the page also works under a proxy's prefix.
async function call(path, options = {}, read = "json") {
  let response;
  try {
    response = await fetch(path, options);
    if (response.ok) return await response[read]();
  } catch {
    throw new Failure("The server did not answer. Check that it is running and that you are online.", {canRetry: true});
  }
  const {status} = response, {error, field} = await response.json().catch(() => ({}));
  const isExplained = error && (status === 400 || (status === 403 && field !== "api_key"));
  const message = isExplained ? error.replace(/(?<![.?])$/, ".")
    : BY_STATUS[status] ?? `The server failed, with status ${status}.`;
  throw new Failure(message, {field, canRetry: ![400, 413].includes(status)});
}

export const describeServer = () => Promise.all([call("languages"), call("frontend/settings")]);

export const suffixOf = name => /\.[^.]*$/.exec(name)?.[0].toLowerCase() ?? "";

export const sizeInWords = bytes =>
  bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${Math.ceil(bytes / 1e5) / 10} MB`;

// A browser reports the server's early refusal of a large body as a broken connection.
function checkSize(what, size, limit) {
  if (size > limit)
    throw new Failure(`${what} has ${sizeInWords(size)}, and this server takes ${sizeInWords(limit)}. Send it in parts.`);
}

export async function translateText(text, joinsLines, fields, settings, signal) {
  const parts = paragraphs(text, joinsLines);
  const body = new Blob([JSON.stringify({...fields, q: parts.map(each => each.text)})], {type: "application/json"});
  checkSize("The text", body.size, settings.maxBytes);
  const reply = await call("translate", {method: "POST", body, signal});
  const passages = parts.map(({text, first, last}, n) => ({
    place: first === last ? `Line ${first}` : `Lines ${first}–${last}`,
    messages: reply.messages[n], source: text, translation: reply.translatedText[n],
  }));
  return {reply, text: reply.translatedText.join("\n"), passages: passages.filter(each => each.messages.length)};
}

// A line of an archive's XML would tell the reader nothing, but "slide3" or "footnotes" does.
const placeOf = ({member, line}) => member ? `In ${member.replace(/.*\/|\.\w+$/g, "")}` : `Line ${line}`;

export async function translateFile(file, fields, settings, signal) {
  const suffix = suffixOf(file.name), isArchive = settings.archiveFormats.includes(suffix);
  if (!settings.supportedFilesFormat.includes(suffix))
    throw new Failure(`${file.name} is not a kind of file that can be translated. Save it as one of those listed below.`);
  checkSize(file.name, file.size, isArchive ? settings.maxArchiveBytes : settings.maxBytes);
  const content = await file.arrayBuffer().catch(() => {
    throw new Failure(`${file.name} has changed or moved since you chose it. Choose it again.`);
  });
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) body.append(name, value);
  body.append("file", new Blob([content]), file.name);
  const reply = await call("translate_file", {method: "POST", body, signal});
  // The page keeps the translation itself, because the server's copy expires.
  const blob = await call("download_file/" + reply.translatedFileUrl.split("/").pop(), {signal}, "blob");
  const name = `${file.name.slice(0, -suffix.length)}.${fields.target}${file.name.slice(-suffix.length)}`;
  const more = blob.size > PREVIEW_BYTES ? "\n\n… The download has the rest." : "";
  return {
    reply,
    text: isArchive ? "" : await blob.slice(0, PREVIEW_BYTES).text() + more,
    passages: reply.review.map(each => ({...each, place: placeOf(each)})),
    download: {name, href: URL.createObjectURL(blob)},
  };
}
