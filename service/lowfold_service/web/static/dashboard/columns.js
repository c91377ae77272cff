// The columns of a data set, and the role that the user gives each.

import { button, el, field, fill, note, panel, row, select, table } from "../common/dom.js";
import { count, label, plain } from "./format.js";

// The keys, but for the first, are those of a job.
const ROLES = [
  ["feature", "Feature"],
  ["categorical", "Category"],
  ["target", "Target"],
  ["ignore", "Ignore"],
];
const USUAL_TARGET = /^(class(es)?|labels?|tags|target|y)$/i;

export class Columns {
  #roles = new Map();
  #unlistedTargets; // Declared by a file too wide to be listed in full.
  #list = el("div");
  #filter = el("input", { type: "search", oninput: () => this.#draw() });
  #apply = button("", () => this.#assign(this.#matching(), this.#bulkRole.value));
  #bulkRole = select(ROLES);

  /** `onchange` is called when a role changes. */
  constructor(dataset, onchange) {
    this.all = dataset.columns;
    this.onchange = onchange;
    const declared = new Set(dataset.target);
    const guess = this.all.findLast(({ name }) => USUAL_TARGET.test(name)) ?? this.all[dataset.n_columns - 1];
    const isTarget = (column) => (declared.size ? declared.has(column.name) : column === guess);
    if (!dataset.has_y) for (const column of this.all.filter(isTarget)) this.#roles.set(column, "target");
    const listed = new Set(this.all.map(({ name }) => name));
    this.#unlistedTargets = dataset.target.filter((name) => !listed.has(name));
    this.#draw();
    this.element = panel(
      "Columns",
      row(field("Find columns", this.#filter), field("Role", this.#bulkRole), this.#apply),
      this.#list,
      dataset.n_columns > this.all.length && note(`Only the first ${plain(this.all.length)} are listed.`),
    );
  }

  having(role) {
    return this.all.filter((column) => this.#roles.get(column) === role);
  }

  names(role) {
    return this.having(role)
      .map(({ name }) => name)
      .concat(role === "target" ? this.#unlistedTargets : []);
  }

  setTarget(column) {
    this.#unlistedTargets = [];
    for (const each of this.having("target")) this.#roles.delete(each);
    this.#assign([column], "target");
  }

  #assign(columns, role) {
    for (const column of columns) this.#roles.set(column, role);
    this.#draw();
    this.onchange();
  }

  #matching() {
    const wanted = this.#filter.value.toLowerCase();
    return this.all.filter((column) => column.name.toLowerCase().includes(wanted));
  }

  #chooser(column) {
    const onchange = (event) => {
      this.#roles.set(column, event.target.value);
      this.onchange();
    };
    const chooser = select(ROLES, { "aria-label": `Role of ${column.name}`, onchange });
    chooser.value = this.#roles.get(column) ?? "feature";
    return chooser;
  }

  #draw() {
    const shown = this.#matching();
    const columns = [
      { title: "Name", cell: (column) => label(column.name) },
      { title: "Type", cell: (column) => column.type },
      { title: "Gaps", cell: (column) => plain(column.missing), numeric: true },
      { title: "Role", cell: (column) => this.#chooser(column) },
    ];
    this.#apply.textContent = `Apply to ${count(shown.length, "column")}`;
    fill(
      this.#list,
      shown.length ? table("Columns", columns, shown, 20) : note("No column's name has that."),
    );
  }
}
