// One call of the API: what it takes and what it gives.

import { disclosure, el, note, prose, table } from "../common/dom.js";
import { fieldsTable, schemaBody, typeOf } from "./schema.js";
import { trialForm } from "./trial.js";

export function operationBody(operation) {
  const { description, security, parameters, requestBody, responses } = operation;
  const answers = [
    { title: "Status", cell: ([status]) => el("code", {}, status) },
    { title: "Answer", cell: ([, response]) => answer(response) },
  ];
  return [
    description && el("p", {}, prose(description)),
    !security && note("Needs no key."),
    parameters && [el("h3", {}, "Parameters"), fieldsTable("Parameters", parameters)],
    requestBody && [el("h3", {}, "Body"), contents(requestBody.content)],
    el("h3", {}, "Answers"),
    table("Answers", answers, Object.entries(responses)),
    disclosure("Try it", trialForm(operation)),
  ];
}

function answer({ description, content = {}, headers = {} }) {
  const header = ([name, each]) =>
    el("p", {}, "Header ", el("code", {}, name), ": ", prose(each.description));
  return [el("p", {}, prose(description)), contents(content), Object.entries(headers).map(header)];
}

/** Media types that have the same schema share a line. */
function contents(content) {
  const groups = Map.groupBy(Object.entries(content), ([, { schema }]) => JSON.stringify(schema));
  return [...groups.values()].map((members) => {
    const { schema } = members[0][1];
    const types = el("code", { class: "muted" }, members.map(([type]) => type).join(", "));
    if (schema?.properties) return disclosure(types, schemaBody(schema));
    return el("p", {}, types, " ", el("code", {}, typeOf(schema)));
  });
}
