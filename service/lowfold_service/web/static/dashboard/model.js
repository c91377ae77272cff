// A model's page.

import { blob, json, path, request } from "../common/api.js";
import { action, button, el, note, problem, row, save } from "../common/dom.js";
import { aliasesPanel } from "./aliases.js";
import { dataPanel, fitPanel, metricsPanel } from "./card.js";
import { count, heading, when } from "./format.js";
import { plotsPanel } from "./plots.js";
import { snippetsPanel } from "./snippets.js";
import { trialPanel } from "./trial.js";

const MOST_EXAMPLE_COLUMNS = 5000; // More than this is no use as text, and slows the page.

export async function modelPage({ id }) {
  // The list needs a full key, so with a predict-only one this asks for another before it reads the card.
  const { items: algorithms } = await json("algorithms");
  const card = await json(path`models/${id}`);
  const [plots, aliases] = await Promise.all([plotsPanel(card), aliasesPanel(card)]);
  const alert = problem();

  function exporter(format) {
    const download = async () =>
      save(await blob(path`models/${card.id}/export?format=${format}`), `${card.id}.${format}`);
    return button(`Export ${format}`, action(alert, download));
  }
  const remove = action(alert, async () => {
    if (!confirm(`Delete the model ${card.name ?? card.id}?`)) return;
    await request(path`models/${card.id}`, { method: "DELETE" });
    location.replace("#/models");
  });

  const formats = algorithms.find((each) => each.name === card.algorithm).export_formats;
  const about = [
    heading(card.algorithm),
    `${count(card.n_columns, "column")} → ${count(card.n_outputs, "feature")}`,
    card.multilabel ? count(card.n_classes, "label") : count(card.n_classes, "class", "classes"),
    when(card.created_at),
  ];
  const example = card.n_columns <= MOST_EXAMPLE_COLUMNS ? card.example_row : null;
  const pair = (...panels) => el("div", { class: "pair" }, panels);
  return [
    row(
      el("h1", {}, card.name ?? "Model"),
      row(formats.map(exporter), button("Delete", remove, { class: "danger" })),
    ),
    note(
      about.map((fact) => [fact, " · "]),
      el("code", { class: "id" }, card.id),
    ),
    alert,
    metricsPanel(card),
    plots,
    pair(trialPanel(card, example), snippetsPanel(card, example)),
    pair(dataPanel(card), aliases),
    fitPanel(card),
  ];
}
