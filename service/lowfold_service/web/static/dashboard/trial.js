// A box in which to try one row.

import { path, sendJson } from "../common/api.js";
import { action, el, field, fill, note, panel, problem, row, table } from "../common/dom.js";
import { label, plain, score } from "./format.js";
import { asJson } from "./literals.js";

export function trialPanel(card, example) {
  if (!example) return panel("Try a row", note("A row of this model is too wide to type. Send it a file."));
  const lines = card.columns.map((name) => `  ${asJson(name)}: ${asJson(example[name])}`);
  const input = el(
    "textarea",
    { rows: Math.min(10, lines.length + 2), spellcheck: "false" },
    `{\n${lines.join(",\n")}\n}`,
  );
  const [result, alert] = [el("div", { class: "stack", role: "status" }), problem()];

  const ask = (operation, show) =>
    action(alert, async () => {
      fill(result);
      JSON.parse(input.value); // Its error counts lines as the box does. The text goes as typed, so no digit is lost.
      const answer = await sendJson("POST", path`models/${card.id}/${operation}`, `{"X": [${input.value}]}`);
      fill(
        result,
        show(answer, card),
        answer.warnings.map((warning) => note(warning)),
      );
    });

  return panel(
    "Try a row",
    field("Row", input, "JSON. It starts with each column's typical value."),
    row(
      el("button", { class: "primary", onclick: ask("predict", prediction) }, "Predict"),
      el("button", { onclick: ask("transform", features) }, "Transform"),
    ),
    alert,
    result,
  );
}

function prediction({ labels: [chosen], classes, probabilities: [shares] }, card) {
  const names = [chosen].flat().map((name) => el("strong", {}, label(name)));
  const ranked = classes.map((name, i) => ({ name, share: shares[i] })).sort((a, b) => b.share - a.share);
  const columns = [
    { title: card.multilabel ? "Label" : "Class", cell: ({ name }) => label(name) },
    { title: "", cell: ({ share }) => el("progress", { value: share, "aria-hidden": "true" }) },
    { title: "Probability", cell: ({ share }) => score(share), numeric: true },
  ];
  return [
    el("p", { class: "answer" }, "Predicted: ", names.length ? names : "no label"),
    table("Probabilities", columns, ranked, 6),
  ];
}

function features({ features: [values] }, card) {
  const columns = [
    { title: "Feature", cell: (i) => label(card.feature_names[i]) },
    { title: "Value", cell: (i) => plain(values[i]), numeric: true },
  ];
  return table("Features", columns, [...values.keys()], 6);
}
