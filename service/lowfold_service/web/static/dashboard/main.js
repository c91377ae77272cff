// Shows the page that the address's fragment names. A page is an async function that gives its elements.

import { button, el, fill, note, problem, row } from "../common/dom.js";
import { main, markSection } from "../common/frame.js";
import { jobPage, jobsPage } from "./jobs.js";
import { modelPage } from "./model.js";
import { modelsPage } from "./models.js";
import { trainPage } from "./train.js";
import { uploadPage } from "./upload.js";

const ROUTES = [
  [/^#\/datasets\/([\w-]+)$/, "Train", trainPage],
  [/^#\/jobs$/, "Jobs", jobsPage],
  [/^#\/jobs\/([\w-]+)$/, "Jobs", jobPage],
  [/^#\/models$/, "Models", modelsPage],
  [/^#\/models\/(\w[\w.-]*)$/, "Models", modelPage],
  [/^/, "Train", uploadPage],
];
let visit = new AbortController();

async function show() {
  visit.abort();
  const { signal } = (visit = new AbortController());
  const [pattern, section, page] = ROUTES.find(([each]) => each.test(location.hash));
  markSection(section);
  fill(main, note("Loading…"));
  const content = await page({ id: location.hash.match(pattern)[1], signal, reload: show }).catch(failure);
  if (signal.aborted) return;
  const heading = fill(main, content).querySelector("h1");
  document.title = `${heading.textContent} · lowfold`;
  main.focus({ preventScroll: true });
}

const failure = (error) => [
  el("h1", {}, "This page did not load"),
  problem(error.message),
  row(button("Try again", show)),
];

addEventListener("hashchange", show);
show();
