// A model's plots. Each is fetched when first shown, since an <img> cannot send the key.

import { blob, json, path } from "../common/api.js";
import { action, button, el, fill, note, panel, picture, problem, row, save } from "../common/dom.js";

export async function plotsPanel(card) {
  const { items: plots } = await json(path`models/${card.id}/plots`);
  if (!plots.length) return panel("Plots", note("This model has no plot sample and no held-out metrics."));
  const [frame, caption, alert, drawn] = [el("div", { class: "plot" }), note(), problem(), new Map()];
  const fetchPlot = ({ kind }, format) => blob(path`models/${card.id}/plot?kind=${kind}&format=${format}`);
  const tabs = plots.map((plot) => button(plot.title, () => show(plot)));
  let current;

  async function show(plot) {
    current = plot;
    tabs.forEach((tab, i) => (tab.ariaPressed = plots[i] === plot));
    caption.textContent = plot.description;
    alert.textContent = "";
    if (!drawn.has(plot)) {
      fill(frame, note("Drawing…"));
      try {
        drawn.set(plot, picture(await fetchPlot(plot, "svg"), plot.description));
      } catch (error) {
        alert.textContent = error.message;
      }
    }
    if (plot === current) fill(frame, drawn.get(plot));
  }

  function saver(format) {
    const download = async (plot) => save(await fetchPlot(plot, format), `${card.id}-${plot.kind}.${format}`);
    return button(
      `Save ${format.toUpperCase()}`,
      action(alert, () => download(current)),
      { class: "quiet" },
    );
  }

  show(plots[0]);
  return el(
    "section",
    { class: "panel" },
    row(el("h2", {}, "Plots"), saver("png"), saver("svg")),
    el("div", { class: "row tabs" }, tabs),
    caption,
    alert,
    frame,
  );
}
