// A form for an algorithm's parameters, from their JSON Schema.

import { disclosure, el, field, select } from "../common/dom.js";

/** The first parameter is in view and the rest are folded away. `values` gives those that were changed. */
export function paramsForm(schema) {
  const controls = Object.entries(schema.properties).map(([name, rule]) => ({
    name,
    rule,
    input: control(rule),
  }));
  const [first, ...rest] = controls.map(({ name, rule, input }) => field(name, input, rule.description));
  const changed = () => controls.filter(({ input }) => input.value.trim());
  return {
    elements: [first, disclosure("More parameters", rest)],
    values: () => Object.fromEntries(changed().map(({ name, input }) => [name, typed(input.value.trim())])),
  };
}

function control(rule) {
  const kinds = (rule.anyOf ?? [rule]).map(choices);
  if (kinds.includes(null))
    return el("input", { placeholder: rule.default ?? "automatic", autocomplete: "off" });
  const text = (value) => String(value ?? "none");
  const others = kinds.flat().filter((value) => value !== rule.default);
  return select([["", text(rule.default)], ...others.map((value) => [JSON.stringify(value), text(value)])]);
}

function choices(rule) {
  if (rule.type === "boolean") return [true, false];
  if (rule.type === "null") return [null];
  return "const" in rule ? [rule.const] : (rule.enum ?? null);
}

/** What is neither a number nor JSON goes as text, for the server to accept or explain. */
function typed(text) {
  if (Number.isFinite(Number(text))) return Number(text);
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
