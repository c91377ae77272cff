// Choose the target and the algorithm for a data set, and start a job.

import { json, path, sendJson } from "../common/api.js";
import { action, el, field, fill, note, panel, problem, row, select } from "../common/dom.js";
import { Columns } from "./columns.js";
import { count, heading } from "./format.js";
import { watch } from "./jobs.js";
import { paramsForm } from "./params.js";

const NO_SEPARATOR = "none";
const SEPARATORS = [
  ["", "Choose…"],
  [",", "Commas: calm,sad"],
  [";", "Semicolons: calm;sad"],
  ["|", "Bars: calm|sad"],
  [" ", "Spaces: calm sad"],
  [NO_SEPARATOR, "Nothing: a cell is one label"],
];

export async function trainPage({ id, signal }) {
  const [dataset, { items: algorithms }] = await Promise.all([
    json(path`datasets/${id}`),
    json("algorithms"),
  ]);
  const columns = new Columns(dataset, showTarget);
  const forms = new Map(algorithms.map((each) => [each, paramsForm(each.params)]));
  let algorithm;
  let onlyTarget; // The target column, if there is just one.

  const options = columns.all.map((column, i) => [i, column.name]);
  const summary = el("option", { value: "", disabled: true });
  const target = select(options, { onchange: () => columns.setTarget(columns.all[target.value]) });
  target.prepend(summary);
  const separator = select(SEPARATORS, { required: true });
  const separatorField = field("Labels in a cell are separated by", separator);
  const radios = new Map(
    algorithms.map((each) => [
      each,
      el("input", { type: "radio", name: "algorithm", onchange: () => use(each) }),
    ]),
  );
  const name = el("input", { maxlength: 200, value: dataset.name?.replace(/\.[a-z0-9.]+$/i, "") });
  const [params, alert] = [el("div", { class: "stack" }), problem()];

  function use(chosen) {
    algorithm = chosen;
    radios.get(chosen).checked = true;
    fill(params, forms.get(chosen).elements);
    const isText = onlyTarget && !["tags", "embedding", "boolean"].includes(onlyTarget.type);
    separator.disabled = separatorField.hidden = !(chosen.multilabel && isText);
  }

  function showTarget() {
    const total = columns.names("target").length;
    onlyTarget = total === 1 ? columns.having("target")[0] : undefined;
    summary.hidden = Boolean(onlyTarget);
    summary.textContent = total ? count(total, "column") : "Choose…";
    target.value = onlyTarget ? columns.all.indexOf(onlyTarget) : "";
    const needsLabels = total > 1 || onlyTarget?.type === "tags";
    const suits = (each) => each && (each.multilabel || !needsLabels);
    use([algorithm, ...algorithms].find(suits));
  }

  const onsubmit = action(alert, async () => {
    const targets = columns.names("target");
    const request = {
      algorithm: algorithm.name,
      dataset_id: dataset.id,
      name: name.value.trim() || null,
      params: forms.get(algorithm).values(),
      target: targets.length ? targets : null,
      ignore: columns.names("ignore"),
      categorical: columns.names("categorical"),
      label_separator: separator.disabled || separator.value === NO_SEPARATOR ? null : separator.value,
    };
    const job = await sendJson("POST", "jobs", JSON.stringify(request));
    if (!signal.aborted) watch(job);
  });

  showTarget();
  const choice = (each) =>
    el(
      "label",
      { class: "choice" },
      radios.get(each),
      el("strong", {}, heading(each.name)),
      el("small", {}, each.summary),
    );
  const form = el(
    "form",
    { onsubmit },
    dataset.has_y
      ? note("The file holds its own target.")
      : field("Target", target, "For a 0/1 column per label, give each the role Target under Columns."),
    el("fieldset", {}, el("legend", {}, "Algorithm"), algorithms.map(choice)),
    separatorField,
    params,
    field("Model name", name),
    alert,
    row(el("button", { class: "primary" }, "Train")),
  );
  return [
    el(
      "div",
      {},
      el("h1", {}, dataset.name ?? dataset.id),
      note(count(dataset.rows, "row"), ", ", count(dataset.n_columns, "column")),
    ),
    el("div", { class: "pair top" }, panel("What to learn", form), columns.element),
  ];
}
