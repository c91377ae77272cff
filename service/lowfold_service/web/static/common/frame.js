// The bar at the top of every page.

import { ROOT } from "./api.js";
import { el, link } from "./dom.js";
import { forgetButton } from "./key.js";

const SECTIONS = { Train: "#/", Jobs: "#/jobs", Models: "#/models", API: "docs" };
const links = Object.entries(SECTIONS).map(([name, address]) => link(ROOT + address, name));

export const main = el("main", { tabindex: -1 });

export function markSection(name) {
  for (const each of links) each.ariaCurrent = each.textContent === name ? "page" : null;
}

const logo = el("img", { src: `${ROOT}static/icon.svg`, alt: "", width: 24, height: 24 });
const brand = el("a", { href: `${ROOT}#/`, class: "brand" }, logo, "lowfold");
document.body.append(el("header", {}, brand, el("nav", {}, links), forgetButton), main);
