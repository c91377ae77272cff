// JSON Schema in words.

import { el, link, prose, table } from "../common/dom.js";

const BOUNDS = {
  minimum: "≥",
  exclusiveMinimum: ">",
  maximum: "≤",
  exclusiveMaximum: "<",
  minLength: "length ≥",
  maxLength: "length ≤",
  minItems: "items ≥",
  maxItems: "items ≤",
};

const joined = (parts, between) => parts.flatMap((part, i) => (i ? [between, part] : [part]));

/** Such as `array<string> | null`, with links to named schemas. */
export function typeOf(schema = {}) {
  const alternatives = schema.anyOf ?? schema.oneOf;
  const name = schema.$ref?.split("/").at(-1);
  if (name) return link(`#${name}`, name);
  if (alternatives) return joined(alternatives.map(typeOf), " | ");
  if (schema.enum || "const" in schema)
    return (schema.enum ?? [schema.const]).map((each) => JSON.stringify(each)).join(" | ");
  if (schema.prefixItems) return ["[", joined(schema.prefixItems.map(typeOf), ", "), "]"];
  const bounds = Object.keys(BOUNDS)
    .filter((key) => key in schema)
    .map((key) => `${BOUNDS[key]} ${schema[key]}`);
  return [baseType(schema), bounds.length > 0 && ` (${bounds.join(", ")})`];
}

function baseType({ type, format, items, additionalProperties: values }) {
  if (type === "array") return ["array<", typeOf(items), ">"];
  if (typeof values === "object") return ["object<", typeOf(values), ">"];
  return format ?? type ?? "any";
}

/** Fields are {name, schema, required, description}, and parameters also have `in`. */
export function fieldsTable(label, fields) {
  const name = (field) => [
    el("code", {}, field.name),
    el("small", {}, [field.in, field.required && "required"].filter(Boolean).join(", ")),
  ];
  const meaning = ({ schema, description }) => [
    el(
      "code",
      { class: "muted" },
      typeOf(schema),
      (schema.default ?? null) !== null && ` = ${JSON.stringify(schema.default)}`,
    ),
    el("p", {}, prose(description)),
  ];
  return table(
    label,
    [
      { title: "Name", cell: name },
      { title: "Type and meaning", cell: meaning },
    ],
    fields,
  );
}

export function schemaBody(schema) {
  const fields = Object.entries(schema.properties ?? {}).map(([name, each]) => ({
    name,
    schema: each,
    required: schema.required?.includes(name),
    description: each.description,
  }));
  return [
    schema.description && el("p", {}, prose(schema.description)),
    fields.length ? fieldsTable("Fields", fields) : el("code", {}, typeOf(schema)),
  ];
}
