// The list of models.

import { everyItem, upload } from "../common/api.js";
import { action, button, el, link, problem, row } from "../common/dom.js";
import { heading, plain, score, when } from "./format.js";
import { listing } from "./listing.js";

export async function modelsPage({ signal }) {
  const aliases = Map.groupBy(await everyItem("aliases"), (alias) => alias.model_id);
  const columns = [
    { title: "Name", cell: (model) => link(`#/models/${model.id}`, model.name ?? model.id) },
    { title: "Algorithm", cell: (model) => heading(model.algorithm), minor: true },
    { title: "Held-out score", cell: firstScore },
    {
      title: "Aliases",
      cell: (model) =>
        aliases
          .get(model.id)
          ?.map((alias) => alias.name)
          .join(", "),
    },
    { title: "Rows", cell: (model) => plain(model.training_rows), numeric: true, minor: true },
    {
      title: "Columns",
      cell: (model) => `${plain(model.n_columns)} → ${plain(model.n_outputs)}`,
      numeric: true,
      minor: true,
    },
    { title: "Created", cell: (model) => when(model.created_at), minor: true },
  ];
  const list = await listing("models", "Models", columns, ["No models yet. ", link("#/", "Train one"), "."]);

  const alert = problem();
  const onchange = action(alert, async () => {
    const [chosen] = file.files;
    file.value = "";
    const model = await upload("models/import", { file: chosen });
    if (!signal.aborted) location.hash = `#/models/${model.id}`;
  });
  const file = el("input", { type: "file", accept: ".npz", hidden: true, onchange });
  return [
    row(
      el("h1", {}, "Models"),
      button("Import npz", () => file.click()),
      file,
    ),
    alert,
    el("div", { class: "panel" }, list),
  ];
}

function firstScore(model) {
  const [name, value] = Object.entries(model.scores ?? {})[0] ?? [];
  return [score(value), " ", name && el("small", {}, name.replaceAll("_", " "))];
}
