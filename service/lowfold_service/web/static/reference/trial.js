// A form that makes one real call and shows the answer.

import { send } from "../common/api.js";
import { action, button, el, field, fill, note, picture, problem, row, save } from "../common/dom.js";

const JSON_TYPE = "application/json";
const SHOWN_CHARACTERS = 50_000;

export function trialForm({ method, path, parameters = [], requestBody }) {
  const inputs = parameters.map((parameter) => {
    const input = el("input", { required: parameter.required, placeholder: parameter.schema.default });
    return { ...parameter, input };
  });
  const body = bodyForm(requestBody?.content ?? {});
  const [result, alert] = [el("div", { class: "stack", role: "status" }), problem()];

  const onsubmit = action(alert, async () => {
    const given = (place) =>
      Object.fromEntries(
        inputs
          .filter((each) => each.in === place && each.input.value)
          .map((each) => [each.name, each.input.value]),
      );
    const address = path.slice(1).replace(/{(\w+)}/g, (_, name) => encodeURIComponent(given("path")[name]));
    const { content, headers } = body.read();
    fill(result);
    const response = await send(`${address}?${new URLSearchParams(given("query"))}`, {
      method: method.toUpperCase(),
      headers: { ...given("header"), ...headers },
      body: content,
    });
    fill(result, el("strong", {}, `${response.status} ${response.statusText}`), await shown(response));
  });

  return el(
    "form",
    { onsubmit },
    inputs.length > 0 && row(inputs.map(({ name, input }) => field(name, input))),
    body.elements,
    row(el("button", { class: "primary" }, "Send"), note("This is a real call to this server.")),
    alert,
    result,
  );
}

/** A box of JSON, a file, or both, as the call takes them. A chosen file wins. */
function bodyForm(content) {
  const json = content[JSON_TYPE];
  const example = json?.example ?? Object.values(json?.examples ?? {})[0]?.value ?? {};
  const text = json && el("textarea", { rows: 5, spellcheck: "false" }, JSON.stringify(example));
  const file =
    content["multipart/form-data"]?.schema.required.includes("file") && el("input", { type: "file" });
  function read() {
    if (!file?.files?.length)
      return text ? { content: text.value, headers: { "Content-Type": JSON_TYPE } } : {};
    const form = new FormData();
    form.append("file", file.files[0]);
    return { content: form };
  }
  return {
    read,
    elements: [text && field("JSON body", text), file && field(text ? "Or a file" : "File", file)],
  };
}

async function shown(response) {
  const body = await response.blob();
  if (!body.size) return null;
  if (body.type.startsWith("image/")) return picture(body, "The answer");
  if (!/json|^text\//.test(body.type))
    return row(button(`Save ${body.size} bytes`, () => save(body, "answer")));
  const text = await body.text();
  const cut = text.length > SHOWN_CHARACTERS;
  return [el("pre", { tabindex: 0 }, text.slice(0, SHOWN_CHARACTERS)), cut && note("The rest is not shown.")];
}
