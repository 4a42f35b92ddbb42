// Long names, cut to fit so that they can still be told apart.

/** Ever finer ways to cut a name into parts. Each keeps every letter. */
const CUTS = [/(?<=[./])/, /(?<=[./_\- ])/, /(?<=\P{L})|(?=[\P{L}\p{Lu}])/u];

/** Shortens in the middle, since dotted names differ at either end. */
export function shorten(text, length) {
  const letters = [...text];
  if (letters.length <= length) return text;
  const head = Math.floor((length - 1) / 2);
  return `${letters.slice(0, head).join("")}…${letters.slice(head + 1 - length).join("")}`;
}

/** Each text's label. Texts that would be cut to the same label lose what they have in common instead. */
export function shortenAll(texts, length) {
  const labels = new Map(texts.map((text) => [text, shorten(text, length)]));
  const groups = Map.groupBy(labels.keys(), (text) => labels.get(text)).values();
  const alike = [...groups].filter((group) => group.length > 1).flat();
  if (!alike.length) return labels;
  const attempts = [...CUTS.map((cut) => withoutSharedParts(alike, cut)), withoutSharedStart(alike)];
  const shortened = attempts.map((attempt) => attempt.map((text) => shorten(text, length)));
  const numbered = alike.map((text, at) => `${shorten(text, length - 4)} (${at + 1})`);
  const distinct = shortened.find((attempt) => new Set(attempt).size === alike.length) ?? numbered;
  alike.forEach((text, at) => labels.set(text, distinct[at]));
  return labels;
}

function withoutSharedParts(texts, cut) {
  const parts = texts.map((text) => text.split(cut));
  const shared = parts.map((own) => new Set(own)).reduce((all, own) => all.intersection(own));
  const elide = (own) => own.map((part) => (shared.has(part) ? "…" : part)).join("");
  return parts.map((own) => elide(own).replace(/[./_\- ]?…+/g, "…"));
}

function withoutSharedStart(texts) {
  let start = 0;
  while (texts.every((text) => text[start] === texts[0][start])) start++;
  return texts.map((text) => `…${text.slice(start)}`);
}
