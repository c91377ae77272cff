// Builds elements. A string always becomes a text node, so users' text is never read as markup.

const TABLE_ROWS = 50;

/** Attributes named on* are listeners. Null, undefined and false leave an attribute or a child out. */
export function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (isPresent(value)) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) if (isPresent(child)) element.append(child);
  return element;
}

const isPresent = (value) => value !== null && value !== undefined && value !== false;

export const button = (text, onclick, attributes = {}) =>
  el("button", { type: "button", onclick, ...attributes }, text);

export const link = (href, ...children) => el("a", { href }, children);

export const note = (...children) => el("p", { class: "muted" }, children);

export const row = (...children) => el("div", { class: "row" }, children);

export const panel = (title, ...children) => el("section", { class: "panel" }, el("h2", {}, title), children);

export const disclosure = (title, ...children) => el("details", {}, el("summary", {}, title), children);

/** A description from the API, in which backticks mark code. */
export const prose = (text) =>
  (text ?? "").split("`").map((part, i) => (i % 2 ? el("code", {}, part) : part));

let fields = 0;

export function field(label, control, hint) {
  control.id = `field-${++fields}`;
  const help = hint ? el("small", { id: `${control.id}-hint` }, prose(hint)) : null;
  if (help) control.setAttribute("aria-describedby", help.id);
  return el("div", { class: "field" }, el("label", { for: control.id }, label), control, help);
}

/** `options` are [value, text] pairs. */
export const select = (options, attributes = {}) =>
  el(
    "select",
    attributes,
    options.map(([value, text]) => el("option", { value }, text)),
  );

export const facts = (pairs) =>
  el(
    "dl",
    {},
    pairs.map(([name, value]) => el("div", {}, el("dt", {}, name), el("dd", {}, value))),
  );

/**
 * Columns are {title, cell(item), numeric, minor}. A narrow window leaves out the minor ones.
 * Rows past the first few are built when asked for.
 */
export function table(label, columns, items, rows = TABLE_ROWS) {
  const cell = (tag, column, content) =>
    el(tag, { class: ["numeric", "minor"].filter((trait) => column[trait]).join(" ") || null }, content);
  const body = el("tbody");
  const more = button("", () => extend(4 * TABLE_ROWS), { class: "quiet" });
  function extend(count) {
    for (const item of items.slice(body.rows.length, body.rows.length + count)) {
      body.append(
        el(
          "tr",
          {},
          columns.map((column) => cell("td", column, column.cell(item))),
        ),
      );
    }
    more.textContent = `Show more of the ${items.length.toLocaleString("en")}`;
    more.hidden = body.rows.length === items.length;
  }
  extend(rows);
  const head = el(
    "thead",
    {},
    el(
      "tr",
      {},
      columns.map((column) => cell("th", column, column.title)),
    ),
  );
  return el(
    "div",
    {},
    el("div", { class: "scroller" }, el("table", { "aria-label": label }, head, body)),
    more,
  );
}

export const problem = (text = "") => el("p", { class: "problem", role: "alert" }, text);

/** A listener that runs `work`, ignores events until that ends, and shows any failure in `alert`. */
export function action(alert, work) {
  return async (event) => {
    event.preventDefault();
    const source = event.currentTarget;
    if (source.ariaBusy) return;
    source.ariaBusy = "true";
    alert.textContent = "";
    try {
      await work(event);
    } catch (error) {
      alert.textContent = error.message;
    } finally {
      source.ariaBusy = null;
    }
  };
}

/** Text with a button that copies it. */
export function snippet(title, text) {
  const code = el("pre", { tabindex: 0, role: "group", "aria-label": title }, text);
  const status = el("small", { role: "status" });
  async function copy() {
    getSelection().selectAllChildren(code);
    // The clipboard API exists only on https and loopback.
    if (navigator.clipboard) await navigator.clipboard.writeText(text);
    else document.execCommand("copy");
    status.textContent = "Copied";
  }
  const copier = button("Copy", copy, { class: "quiet", "aria-label": `Copy ${title}` });
  return el("div", { class: "snippet" }, row(el("h3", {}, title), status, copier), code);
}

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function picture(blob, alt) {
  const release = (event) => URL.revokeObjectURL(event.target.src);
  return el("img", { src: URL.createObjectURL(blob), alt, onload: release });
}
