// The first page: upload a file, or pick one uploaded before.

import { path, request, upload } from "../common/api.js";
import { action, button, disclosure, el, field, link, note, panel, problem } from "../common/dom.js";
import { plain, when } from "./format.js";
import { listing } from "./listing.js";

export async function uploadPage({ signal, reload }) {
  const alert = problem();
  const remove = (dataset) =>
    action(alert, async () => {
      if (!confirm(`Delete the data set ${dataset.name ?? dataset.id}? Its models stay.`)) return;
      await request(path`datasets/${dataset.id}`, { method: "DELETE" });
      reload();
    });
  const columns = [
    { title: "Name", cell: (each) => link(`#/datasets/${each.id}`, each.name ?? each.id) },
    { title: "Rows", cell: (each) => plain(each.rows), numeric: true },
    { title: "Columns", cell: (each) => plain(each.n_columns), numeric: true, minor: true },
    { title: "Uploaded", cell: (each) => when(each.created_at), minor: true },
    { title: "", cell: (each) => button("Delete", remove(each), { class: "quiet danger" }), numeric: true },
  ];
  const earlier = await listing("datasets", "Data sets", columns, "Uploads stay here until you delete them.");
  return [el("h1", {}, "Train a model"), uploader(signal), panel("Data sets", alert, earlier)];
}

function uploader(signal) {
  const alert = problem();
  const labels = el("input", { type: "file", accept: ".xml" });
  const progress = el("progress", { hidden: true, "aria-label": "Uploading" });
  const onchange = action(alert, async () => {
    if (!file.files.length) return;
    progress.hidden = false;
    try {
      const dataset = await upload("datasets", { file: file.files[0], labels: labels.files[0] });
      if (!signal.aborted) location.hash = `#/datasets/${dataset.id}`;
    } finally {
      progress.hidden = true;
      file.value = ""; // So that the same file, once mended, can be chosen again.
    }
  });
  const file = el("input", { type: "file", "aria-label": "Data file", onchange });
  const dragging = (over) => (event) => {
    event.preventDefault();
    zone.classList.toggle("over", over);
  };
  function ondrop(event) {
    dragging(false)(event);
    file.files = event.dataTransfer.files;
    file.dispatchEvent(new Event("change"));
  }
  const zone = el(
    "div",
    { class: "drop", ondragover: dragging(true), ondragleave: dragging(false), ondrop },
    el("strong", {}, "Drop a file of labelled rows here"),
    file,
    note("CSV, Parquet, Arrow, ARFF, svmlight, JSON or NumPy. You choose the target next."),
    progress,
  );
  const hint = "It names the label columns of an ARFF file. Choose it before the data file.";
  return panel("Upload", zone, alert, disclosure("Mulan's XML", field("Labels file", labels, hint)));
}
