// How values are written.

import { el } from "../common/dom.js";

const WORDS = { pca: "PCA", lda: "LDA", mmi: "MMI", lift: "LIFT", auc: "AUC", f1: "F1" };
const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** A key of the API, such as macro_f1, as a heading. */
export function heading(key) {
  const text = key
    .split("_")
    .map((word) => WORDS[word] ?? word)
    .join(" ");
  return text[0].toUpperCase() + text.slice(1);
}

export const count = (number, one, many = `${one}s`) =>
  `${number.toLocaleString("en")} ${number === 1 ? one : many}`;

export const score = (number) => number?.toFixed(3) ?? "–";

export const when = (text) => (text ? el("time", { datetime: text }, DATE.format(new Date(text))) : "–");

/** A class, or a name from users' data. It is isolated, so that its direction cannot reorder its neighbours. */
export const label = (value) => el("bdi", {}, String(value));

/** Any JSON value. */
export function plain(value) {
  if (value === null || value === undefined) return "–";
  if (Array.isArray(value)) return value.map(plain).join(", ");
  if (typeof value === "object") return Object.values(value).map(plain).join(" ");
  if (typeof value !== "number") return String(value);
  return Number.isInteger(value) ? value.toLocaleString("en") : String(Number(value.toPrecision(4)));
}
