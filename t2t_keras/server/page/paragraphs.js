// Joins hard-wrapped lines, as in e-mail or text from a PDF, so that the model sees whole sentences.

const CJK = "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\u3000-\\u303f\\u30fc\\uff00-\\uff60";
const WIDE = new RegExp(`[${CJK}\\p{sc=Hangul}]`, "gu");
const NEEDS_NO_SPACE = new RegExp(`^(?:.[${CJK}][${CJK}]|\\p{L}-\\p{L})$`, "u");
const QUOTE_MARKS = /^(?:\s*>)*\s*/;
const LIST_ITEM = /^(?:[-–—*+•·▪◦]|#+|\(?(?:\d{1,3}|\p{L})\)|\d{1,3}\.)\s/u;
const STOP = /\p{Sentence_Terminal}/u;
const ENDS_SENTENCE = /[\p{Sentence_Terminal}…:][\p{Pe}\p{Pi}\p{Pf}"']{0,3}$/u;
const NARROWEST_WRAP = 30, FULL_SHARE = 0.8;

const columns = text => text.length + (text.match(WIDE)?.length ?? 0);

function parsed(text, n) {
  const [marks] = QUOTE_MARKS.exec(text), words = text.slice(marks.length).trimEnd();
  return {text, words, number: n + 1, depth: marks.split(">").length, width: columns(words)};
}

/** Splits lines into blocks, at blank lines, rows of tables and changes in the depth of quoting. */
function blocks(lines) {
  const isProse = line => line.words && !line.words.includes("\t"), found = [];
  lines.forEach((line, n) => {
    const before = lines[n - 1];
    if (before && isProse(before) && isProse(line) && before.depth === line.depth) found.at(-1).push(line);
    else found.push([line]);
  });
  return found;
}

/** Sets `runsOn` on each line of a block whose sentence continues on the next line. */
function markWrapped(block) {
  const widest = block.reduce((most, line) => Math.max(most, line.width), 0);
  let isStopAhead = false;  // Lists, headlines and addresses seldom lead to a full stop.
  for (let n = block.length - 2; n >= 0; n--) {
    const line = block[n], next = block[n + 1];
    isStopAhead = STOP.test(next.words) || (next.runsOn && isStopAhead);
    if (LIST_ITEM.test(next.words)) continue;
    const isLong = line.width >= NARROWEST_WRAP;
    const nextWord = Math.min(next.words.split(" ", 1)[0].length, 12);
    const isFull = isLong && line.width + 1 + nextWord > FULL_SHARE * widest;
    const isEnded = ENDS_SENTENCE.test(line.words);
    line.runsOn = /^\p{Ll}/u.test(next.words)
      ? isFull || (isStopAhead && !isEnded)
      : isFull && isStopAhead && !isEnded;
  }
}

/** Returns the texts to translate, each with the numbers of its first and last line. */
export function paragraphs(text, joinsLines) {
  const lines = text.split("\n").map(parsed), found = [];
  if (joinsLines) blocks(lines).forEach(markWrapped);
  lines.forEach(({text, words, number, runsOn}, n) => {
    const before = lines[n - 1];
    if (!before?.runsOn) return found.push({text: runsOn ? text.trimEnd() : text, first: number, last: number});
    const space = NEEDS_NO_SPACE.test(before.words.slice(-2) + words[0]) ? "" : " ";
    found.at(-1).text += space + words;
    found.at(-1).last = number;
  });
  return found;
}
