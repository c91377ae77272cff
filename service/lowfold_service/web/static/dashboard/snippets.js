// Lines to copy that call a model. They read the key from the environment, and never hold it.

import { ROOT } from "../common/api.js";
import { panel, snippet } from "../common/dom.js";
import { storedKey } from "../common/key.js";
import { asJson, asPython } from "./literals.js";

const shellWord = (text) => `'${text.replaceAll("'", "'\\''")}'`;

// The shell expands nothing in a quoted here-document, and does not limit its size as it does an argument's.
const curl = (card) =>
  [
    `curl -sS ${shellWord(`${ROOT}models/${card.id}/predict`)} \\`,
    ...(storedKey() ? ['  -H "Authorization: Bearer $LOWFOLD_API_KEY" \\'] : []),
    "  -H 'Content-Type: application/json' --data-binary @- <<'JSON'",
    asJson({ X: [card.example_row] }),
    "JSON\n",
  ].join("\n");

const python = (card) =>
  [
    "from lowfold_service.client import Client",
    "",
    `client = Client(${asPython(ROOT.slice(0, -1))})${storedKey() ? "  # Reads LOWFOLD_API_KEY." : ""}`,
    `rows = ${asPython([card.example_row])}`,
    `print(client.predict(${asPython(card.id)}, rows).labels)\n`,
  ].join("\n");

export const snippetsPanel = (card) =>
  panel("Call it", snippet("curl", curl(card)), snippet("Python", python(card)));
