// The API key. It is kept for this tab alone, and leaves it only in the Authorization header.

import { button, el, field, problem, row } from "./dom.js";

const SLOT = `lowfold key ${import.meta.url}`; // One origin may hold several services, under prefixes.
let asking = null;

export const storedKey = () => sessionStorage.getItem(SLOT);

function store(key) {
  if (key) sessionStorage.setItem(SLOT, key);
  else sessionStorage.removeItem(SLOT);
  forgetButton.hidden = !key;
}

export const forgetButton = button(
  "Forget key",
  () => {
    store(null);
    location.reload();
  },
  { class: "quiet", hidden: !storedKey() },
);

/** Resolves to whether a key was given. Calls made meanwhile share the one dialog. */
export function askForKey(refusal) {
  asking ??= new Promise((resolve) => {
    const input = el("input", { type: "password", required: true, pattern: "[ -~]+", autocomplete: "off" });
    function finish(key) {
      store(key);
      dialog.remove();
      asking = null;
      resolve(Boolean(key));
    }
    function onsubmit(event) {
      event.preventDefault();
      finish(input.value.trim());
    }
    const form = el(
      "form",
      { onsubmit },
      el("h2", { id: "key-title" }, "This server needs a key"),
      field("API key", input, "A key from the server's `LOWFOLD_API_KEY`. It is kept until this tab closes."),
      problem(refusal),
      row(
        el("button", { class: "primary" }, "Continue"),
        button("Cancel", () => finish(null)),
      ),
    );
    const dialog = el("dialog", { "aria-labelledby": "key-title", oncancel: () => finish(null) }, form);
    document.body.append(dialog);
    dialog.showModal();
  });
  return asking;
}
