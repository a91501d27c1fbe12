// Loads model.tflite, and answers each {text} with {translation, status}, off the page's thread.
import { loadAndCompile, loadLiteRt, Tensor } from "@litertjs/core";

async function download(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url} answered ${response.status}`);
  const total = Number(response.headers.get("Content-Length"));
  let loaded = 0;
  const counting = new TransformStream({
    transform(chunk, next) {
      postMessage({ progress: { loaded: (loaded += chunk.length), total } });
      next.enqueue(chunk);
    },
  });
  return new Uint8Array(await new Response(response.body.pipeThrough(counting)).arrayBuffer());
}

async function load() {
  const [content] = await Promise.all([download("model.tflite"), loadLiteRt("./")]);
  return (await loadAndCompile(content, { accelerator: "wasm" })).signatures.translate_text;
}

async function translate(model, text) {
  const [room] = model.getInputDetails().find(({ name }) => name === "text").shape;
  const bytes = new TextEncoder().encode(text);
  if (bytes.length > room) throw new Error(`This model takes ${room} bytes at most.`);
  const padded = new Int32Array(room);
  padded.set(bytes);
  const inputs = { text: new Tensor(padded), length: new Tensor(Int32Array.of(bytes.length)) };
  const outputs = await model.run(inputs);
  const [length] = await outputs.translation_length.data();
  const [status] = await outputs.status.data();
  const written = Uint8Array.from((await outputs.translation.data()).subarray(0, length));
  // No garbage collector frees a tensor.
  for (const tensor of Object.values({ ...inputs, ...outputs })) tensor.delete();
  return { translation: new TextDecoder("utf-8", { ignoreBOM: true }).decode(written), status };
}

const report = (error) => postMessage({ error: error.message });
const loading = load();
let queue = loading.then(() => postMessage({ ready: true }), report);
onmessage = ({ data }) => {
  queue = queue.then(async () => postMessage(await translate(await loading, data.text))).catch(report);
};
