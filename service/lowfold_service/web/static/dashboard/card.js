// The parts of a model's page that only show its card.

import { disclosure, el, facts, note, panel, table } from "../common/dom.js";
import { count, heading, label, plain, score } from "./format.js";

const LOWER_IS_BETTER = /loss|error|coverage/;
const NAMES = new Set(["name", "label"]); // Keys whose values are users' text.

export function metricsPanel({ metrics, metrics_note: why }) {
  if (!metrics) return panel("Held-out metrics", note(why));
  const methods = [["this_model", metrics.scores], ...Object.entries(metrics.baselines)];
  function cell(scores, name) {
    const values = methods.map(([, each]) => each[name]).filter(Number.isFinite);
    const best = score(LOWER_IS_BETTER.test(name) ? Math.min(...values) : Math.max(...values));
    return score(scores[name]) === best ? el("strong", { class: "best" }, best) : score(scores[name]);
  }
  const columns = [
    { title: "Score", cell: (name) => `${heading(name)}\u00a0${LOWER_IS_BETTER.test(name) ? "↓" : "↑"}` },
    ...methods.map(([method, scores]) => ({
      title: heading(method),
      cell: (name) => cell(scores, name),
      numeric: true,
    })),
  ];
  const source =
    metrics.source === "split"
      ? `Fitted on ${count(metrics.training_rows, "row")} and scored on ${plain(metrics.rows)} others, ` +
        "before the final fit on all."
      : `Scored on the ${count(metrics.rows, "validation row")} sent with the job.`;
  return panel(
    "Held-out metrics",
    table("Metrics against baselines", columns, Object.keys(metrics.scores)),
    note(source, " Arrows point the better way; the best of each row is bold.", why ? ` ${why}` : ""),
  );
}

export const droppedColumns = (columns) => records("Columns left out", columns);

export const dataPanel = (card) =>
  panel(
    "Data report",
    report(
      {
        target: card.target.length > 3 ? count(card.target.length, "column") : card.target,
        ...card.data_report,
      },
      true,
    ),
    disclosure(
      "Input columns",
      records(
        "Input columns",
        card.encoding.map(({ name, type, fill, missing }) => ({ name, type, fill, missing })),
      ),
    ),
  );

export function fitPanel(card) {
  const given = (values) =>
    facts(Object.entries(values).map(([name, value]) => [name, String(value ?? "–")]));
  return panel(
    "The fit",
    report({ fit_seconds: card.fit_seconds, ...card.details }, false),
    card.metrics &&
      disclosure(
        `Held-out scores by ${card.multilabel ? "label" : "class"}`,
        records("Held-out scores", card.metrics.per_class),
      ),
    disclosure("Parameters", given(card.params)),
    disclosure("Versions", given(card.versions)),
  );
}

/** Any section of a card: its single values as facts, and its lists of records as tables. */
function report(section, open) {
  const entries = Object.entries(section).filter(([, value]) => value?.length !== 0);
  const isTable = ([, value]) => Array.isArray(value) && value[0]?.constructor === Object;
  const tables = entries.filter(isTable).map(([key, items]) => {
    return Object.assign(disclosure(heading(key), records(heading(key), items)), { open });
  });
  const singles = entries.filter((entry) => !isTable(entry));
  return [facts(singles.map(([key, value]) => [heading(key), plain(value)])), tables];
}

function records(title, items) {
  const columns = Object.keys(items[0]).map((key) => ({
    title: heading(key),
    cell: (item) => (NAMES.has(key) ? label(item[key]) : plain(item[key])),
    numeric: !NAMES.has(key) && items.some((item) => typeof item[key] === "number"),
  }));
  return table(title, columns, items, 20);
}
