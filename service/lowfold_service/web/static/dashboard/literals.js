// JSON values as source text, in JSON and in Python.

// Characters that are invisible, that reorder a line, or that a terminal acts on.
const UNSEEN = /[\p{C}\p{Zl}\p{Zp}]/gu;
const hex = (code, digits) => code.toString(16).padStart(digits, "0");

const JSON_TEXT = {
  word: String,
  escape: (letter) => letter.replace(/[^]/g, (unit) => `\\u${hex(unit.charCodeAt(0), 4)}`),
};
const PYTHON = {
  word: (value) => ({ true: "True", false: "False", null: "None" })[value] ?? String(value),
  escape: (letter) => `\\U${hex(letter.codePointAt(0), 8)}`,
};

function write(value, language) {
  if (typeof value === "string") return JSON.stringify(value).replace(UNSEEN, language.escape);
  if (value === null || typeof value !== "object") return language.word(value);
  const again = (each) => write(each, language);
  if (Array.isArray(value)) return `[${value.map(again).join(", ")}]`;
  return `{${Object.entries(value)
    .map((entry) => entry.map(again).join(": "))
    .join(", ")}}`;
}

/** On one line. */
export const asJson = (value) => write(value, JSON_TEXT);

export const asPython = (value) => write(value, PYTHON);
