// The API reference, drawn from openapi.json.

import { json } from "../common/api.js";
import { el, fill, link, note, problem, prose } from "../common/dom.js";
import { main, markSection } from "../common/frame.js";
import { operationBody } from "./operation.js";
import { schemaBody } from "./schema.js";

/** It can be linked to, and its body is built when it first opens. */
function entry(id, summary, body) {
  const ontoggle = () =>
    element.childElementCount > 1 || element.append(el("div", { class: "stack" }, body()));
  const element = el("details", { id, class: "entry", ontoggle }, el("summary", {}, summary));
  return element;
}

const group = (title, entries) => el("section", { class: "panel entries" }, el("h2", {}, title), entries);

function operationEntry(operation) {
  const { method, path, operationId, summary } = operation;
  const verb = el("span", { class: `method ${method}` }, method.toUpperCase());
  return entry(operationId, [verb, el("code", {}, path), el("small", {}, summary)], () =>
    operationBody(operation),
  );
}

function page({ info, paths, components }) {
  const operations = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ path, method, ...operation })),
  );
  const groups = [...Map.groupBy(operations, (operation) => operation.tags[0])];
  const schemas = Object.entries(components.schemas);
  return [
    el("h1", {}, "API reference"),
    note(`${info.summary} Version ${info.version}, also as `, link("openapi.json", "openapi.json"), "."),
    note(prose("Send a key as `Authorization: Bearer KEY`. "), components.securitySchemes.key.description),
    groups.map(([tag, members]) => group(tag[0].toUpperCase() + tag.slice(1), members.map(operationEntry))),
    group(
      "Schemas",
      schemas.map(([name, schema]) => entry(name, el("code", {}, name), () => schemaBody(schema))),
    ),
  ];
}

function reveal() {
  const target = document.getElementById(location.hash.slice(1));
  if (!target?.matches(".entry")) return;
  target.open = true;
  target.scrollIntoView();
  target.querySelector("summary").focus();
}

markSection("API");
fill(main, await json("openapi.json").then(page, (error) => problem(error.message)));
addEventListener("hashchange", reveal);
reveal();
