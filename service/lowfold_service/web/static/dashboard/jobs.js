// The list of jobs, and one job as it runs.

import { json, path } from "../common/api.js";
import { action, button, el, facts, fill, link, note, panel, problem, row } from "../common/dom.js";
import { droppedColumns } from "./card.js";
import { heading, when } from "./format.js";
import { listing } from "./listing.js";

const isOpen = (job) => ["queued", "running"].includes(job.status);
const status = (job) => el("span", { class: `status ${job.status}` }, job.status);
const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));

let submitted = null;

/** Show a new job. Its page leads on to the model, even if the job has ended by the time that it opens. */
export function watch(job) {
  submitted = job.id;
  location.hash = `#/jobs/${job.id}`;
}

export async function jobsPage({ signal }) {
  const states = new Map();
  function state(job) {
    const cell = fill(el("div"), outcome(job));
    if (isOpen(job)) states.set(job.id, cell);
    return cell;
  }
  const columns = [
    { title: "Name", cell: (job) => link(`#/jobs/${job.id}`, job.name ?? job.id) },
    { title: "Status", cell: state },
    { title: "Algorithm", cell: (job) => heading(job.algorithm), minor: true },
    { title: "Created", cell: (job) => when(job.created_at), minor: true },
  ];
  const list = await listing("jobs", "Jobs", columns, ["No jobs yet. ", link("#/", "Train a model"), "."]);
  keepCurrent(states, signal);
  return [el("h1", {}, "Jobs"), el("div", { class: "panel" }, list)];
}

function outcome(job) {
  const running = job.status === "running";
  return row(
    status(job),
    running && `${Math.floor(100 * job.progress.fraction)}%`,
    job.model_id && link(`#/models/${job.model_id}`, "Model"),
  );
}

/** Redraws only the status cells of open jobs, so that the keyboard's focus stays where it is. */
async function keepCurrent(cells, signal) {
  while (!signal.aborted) {
    await pause(1);
    for (const [id, cell] of cells) {
      // A row that cannot be read now keeps its last state, and is tried again.
      const job = cell.isConnected && (await json(path`jobs/${id}`, { signal }).catch(() => null));
      if (job) fill(cell, outcome(job));
      if (!cell.isConnected || (job && !isOpen(job))) cells.delete(id);
    }
  }
}

export async function jobPage({ id, signal }) {
  let job = await json(path`jobs/${id}`);
  const [badge, stage, times, result] = [el("span", { role: "status" }), note(), el("div"), el("div")];
  const [progress, alert] = [el("progress", { "aria-label": "Progress" }), problem()];
  const stop = action(alert, async () => draw(await json(path`jobs/${id}/cancel`, { method: "POST" })));
  const cancel = button("Cancel job", stop, { class: "danger" });

  function draw(latest) {
    if (!isOpen(job) && isOpen(latest)) return; // An answer that the cancellation overtook.
    job = latest;
    if (badge.textContent !== job.status) fill(badge, status(job));
    progress.value = job.progress.fraction;
    stage.textContent = `${Math.floor(100 * job.progress.fraction)}% · ${job.progress.stage}`;
    cancel.hidden = progress.hidden = stage.hidden = !isOpen(job);
    fill(
      result,
      job.error && problem(job.error),
      job.model_id && link(`#/models/${job.model_id}`, "Open the model"),
    );
    result.hidden = !result.firstChild;
    const moments = ["created", "started", "finished"].map((step) => [
      heading(step),
      when(job[`${step}_at`]),
    ]);
    fill(times, facts([["Algorithm", heading(job.algorithm)], ["Attempts", job.attempts], ...moments]));
  }

  async function follow() {
    while (isOpen(job) && !signal.aborted) {
      try {
        draw(await json(path`jobs/${id}?wait=0.5`, { signal }));
        alert.textContent = "";
      } catch (error) {
        alert.textContent = error.message;
        if (error.status < 500) return;
        await pause(2);
      }
    }
    if (job.model_id && !signal.aborted) location.replace(`#/models/${job.model_id}`);
  }

  draw(job);
  if (isOpen(job) || id === submitted) follow();
  submitted = null;
  return [
    el("div", {}, row(el("h1", {}, job.name ?? "Job"), cancel), note(el("code", {}, job.id))),
    panel(["Status ", badge], progress, stage, result, alert, times),
    job.dropped_columns.length > 0 && panel("Columns left out", droppedColumns(job.dropped_columns)),
  ];
}
