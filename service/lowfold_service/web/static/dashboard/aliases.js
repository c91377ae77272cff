// The aliases that point to a model.

import { everyItem, path, request, sendJson } from "../common/api.js";
import { action, button, el, field, fill, note, panel, problem, row, table } from "../common/dom.js";
import { when } from "./format.js";

export async function aliasesPanel(card) {
  const [list, alert] = [el("div"), problem()];
  const name = el("input", { required: true, placeholder: "production", autocapitalize: "none" });

  const remove = (alias) =>
    action(alert, async () => {
      if (!confirm(`Remove the alias ${alias.name}? Calls that use it will fail.`)) return;
      await request(path`aliases/${alias.name}`, { method: "DELETE" });
      await draw();
      name.focus();
    });
  const columns = [
    { title: "Alias", cell: (alias) => el("code", {}, alias.name) },
    { title: "Set", cell: (alias) => when(alias.updated_at), minor: true },
    { title: "", cell: (alias) => button("Remove", remove(alias), { class: "quiet danger" }), numeric: true },
  ];
  async function draw() {
    const own = (await everyItem("aliases")).filter((alias) => alias.model_id === card.id);
    fill(list, own.length ? table("Aliases", columns, own) : note("None points to this model."));
  }

  const onsubmit = action(alert, async () => {
    const wanted = name.value.trim();
    const taken = (await everyItem("aliases")).find((alias) => alias.name === wanted);
    if (taken && !confirm(`${wanted} points to ${taken.model_id}. Move its traffic to this model?`)) return;
    const set = (force) =>
      sendJson("PUT", path`aliases/${wanted}`, JSON.stringify({ model_id: card.id, force }));
    await set(false).catch((error) => {
      if (error.status === 409 && confirm(`${error.message}\n\nForce the move?`)) return set(true);
      throw error;
    });
    name.value = "";
    await draw();
  });

  await draw();
  return panel(
    "Aliases",
    list,
    el("form", { onsubmit }, row(field("Alias name", name), el("button", {}, "Point it here")), alert),
    note("An alias stands for the model's ID in any call. Move it to promote or roll back."),
  );
}
