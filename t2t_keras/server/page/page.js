// Runs the page. A text and a file each have their own pane and result, so neither replaces the other.

import {Failure, describeServer, sizeInWords, suffixOf, translateFile, translateText} from "./client.js";

const TYPING_PAUSE_MS = 400, PASSAGES_AT_ONCE = 50;
const CONTROL_OF_FIELD = {api_key: "key", encoding: "encoding", source: "from", target: "into"};
const $ = id => document.getElementById(id);

// Each mode's state is one of {}, {running}, {failure} and {result}. It is null once it is out of date.
const states = {text: null, file: null};
let mode = "text", file, languages, settings, timer;

function setState(which, state) {
  states[which]?.running?.abort();
  URL.revokeObjectURL(states[which]?.result?.download?.href);
  states[which] = state;
  if (which === mode) show();
}

async function translate(which = mode) {
  if (which === "text") clearTimeout(timer);
  const running = new AbortController(), {signal} = running;
  setState(which, {running});
  let state;
  try {
    if (!settings) offerLanguages(...await describeServer());
    const fields = {source: $("from").value, target: $("into").value, review: true, api_key: $("key").value};
    if (which === "file")
      state = {result: file && await translateFile(file, {...fields, encoding: $("encoding").value}, settings, signal)};
    else if ($("source").value.trim())
      state = {result: await translateText($("source").value, $("join").checked, fields, settings, signal)};
  } catch (error) {
    state = {failure: error instanceof Failure ? error : new Failure("The server's answer could not be read.", {canRetry: true})};
  }
  if (!signal.aborted) setState(which, state ?? {});
}

function show() {
  const {running, failure, result} = states[mode] ?? {};
  const isArchive = Boolean(file && settings?.archiveFormats.includes(suffixOf(file.name)));
  for (const each of Object.keys(states)) {
    $(`${each}-pane`).hidden = each !== mode;
    $(`${each}-mode`).ariaPressed = each === mode;
  }
  $("status").textContent = running ? "Translating…" : failure?.message ?? (result ? summary(result) : "");
  $("status").classList.toggle("failed", Boolean(failure));
  $("retry").hidden = !failure?.canRetry;
  for (const [field, id] of Object.entries(CONTROL_OF_FIELD)) $(id).ariaInvalid = field === failure?.field;

  // While someone types, the last translation stays in view, but it cannot be copied.
  if (!running || mode === "file") $("translation").value = result?.text ?? "";
  Object.assign($("translation"), {ariaBusy: Boolean(running), lang: $("into").value, hidden: mode === "file" && isArchive});
  Object.assign($("copy"), {hidden: mode !== "text", disabled: !result, textContent: "Copy"});
  const {href = "", name = ""} = result?.download ?? {};
  Object.assign($("download"), {hidden: !href, href, download: name});
  $("encoding-row").hidden = isArchive;

  $("review").hidden = !result?.passages.length;
  $("review").querySelector("ol").replaceChildren();
  if (result) showMorePassages();
}

function summary({reply: {detectedLanguage = [], pivotLanguage = [], warnings = []}, passages: {length}}) {
  const nameOf = code => languages.find(each => each.code === code)?.name ?? code;
  const said = (words, codes) => codes.length ? [`${words} ${[...new Set(codes)].map(nameOf).join(", ")}.`] : [];
  return [
    ...said("Detected", [detectedLanguage].flat().filter(each => each.confidence).map(each => each.language)),
    ...said("Translated through", [pivotLanguage].flat().filter(Boolean)),
    ...warnings.map(warning => `${warning}.`),
    length ? `Done, with ${length} ${length > 1 ? "passages" : "passage"} to check below.` : "Done.",
  ].join(" ");
}

function showMorePassages() {
  const list = $("review").querySelector("ol"), {passages} = states[mode].result, start = list.children.length;
  for (const {place, messages, source, translation} of passages.slice(start, start + PASSAGES_AT_ONCE)) {
    const item = $("passage").content.cloneNode(true);
    const texts = {h3: place, ".messages": messages.join("\n"), ".source": source, ".translation": translation};
    for (const [selector, text] of Object.entries(texts)) item.querySelector(selector).textContent = text;
    list.append(item);
  }
  $("more").hidden = list.children.length === passages.length;
}

function offerLanguages(listed, served) {
  settings = served;
  languages = listed.filter(each => !each.aliasOf).sort((one, other) => one.name.localeCompare(other.name));
  const sources = languages.filter(each => each.targets.length);
  fill($("from"), [{code: "auto", name: "Detect the language"}, ...sources], settings.language.source.code);
  offerTargets();
  $("key").hidden = !settings.keyRequired;
  $("file").accept = settings.supportedFilesFormat;
  $("formats").textContent = settings.supportedFilesFormat.join(" ");
}

function offerTargets() {
  const sources = languages.filter(({code}) => [code, "auto"].includes($("from").value));
  const reached = new Set(sources.flatMap(each => each.targets));
  fill($("into"), languages.filter(({code}) => reached.has(code)), $("into").value || settings.language.target.code);
}

function fill(select, choices, chosen) {
  select.replaceChildren(...choices.map(({code, name}) => new Option(name, code, false, code === chosen)));
}

function switchTo(wanted) {
  mode = wanted;
  $("translation").value = "";
  states[mode] ? show() : translate();
}

function translateAgain() {
  for (const each of Object.keys(states)) setState(each, null);
  translate();
}

function choose(files) {
  mode = "file";
  if (files.length > 1) return setState(mode, {failure: new Failure("Drop one file at a time.")});
  [file] = files;
  $("file-name").textContent = `${file.name} (${sizeInWords(file.size)})`;
  $("encoding").selectedIndex = 0;  // The last file's encoding would misread this one without an error.
  translate();
}

async function copy() {
  try {
    await navigator.clipboard.writeText($("translation").value);
    $("copy").textContent = "Copied";
  } catch {  // Browsers offer the clipboard's API only on HTTPS and localhost.
    $("translation").select();
    $("copy").textContent = document.execCommand("copy") ? "Copied" : "Selected";
  }
}

/** Calls `use` with the tab's storage, which outlives a reload. It may be full or turned off. */
function withStorage(use) {
  try { use(sessionStorage); } catch { /* The page works without it. */ }
}

$("source").oninput = () => {
  withStorage(storage => storage.setItem("text", $("source").value));
  setState("text", {running: new AbortController()});
  clearTimeout(timer);
  timer = setTimeout(translate, TYPING_PAUSE_MS, "text");
};
$("file").onchange = ({target}) => {
  if (target.files.length) choose([...target.files]);
  target.value = "";  // Otherwise, choosing the same file again raises no event.
};
document.ondragover = event => {
  if (event.dataTransfer.types.includes("Files")) event.preventDefault();
};
document.ondrop = event => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  choose([...event.dataTransfer.files]);
};
$("from").onchange = () => {
  offerTargets();
  translateAgain();
};
$("into").onchange = $("key").onchange = translateAgain;
$("retry").onclick = $("join").onchange = $("encoding").onchange = () => translate();
$("text-mode").onclick = () => switchTo("text");
$("file-mode").onclick = () => switchTo("file");
$("choose").onclick = () => $("file").click();
$("copy").onclick = copy;
$("more").onclick = showMorePassages;

withStorage(storage => $("source").value ||= storage.getItem("text") ?? "");
translate();
