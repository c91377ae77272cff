// Lines to copy that call a model. They read the key from the environment, and never hold it.

import { ROOT } from "../common/api.js";
import { panel, snippet } from "../common/dom.js";
import { storedKey } from "../common/key.js";
import { asJson, asPython } from "./literals.js";

const FILE = "rows.svm";

const shellWord = (text) => `'${text.replaceAll("'", "'\\''")}'`;

// The shell expands nothing in a quoted here-document, and does not limit its size as it does an argument's.
const curlBody = (example) =>
  `-H 'Content-Type: application/json' --data-binary @- <<'JSON'\n${asJson({ X: [example] })}\nJSON`;

const curl = (card, example) =>
  [
    `curl -sS ${shellWord(`${ROOT}models/${card.id}/predict`)} \\`,
    ...(storedKey() ? ['  -H "Authorization: Bearer $LOWFOLD_API_KEY" \\'] : []),
    `  ${example ? curlBody(example) : `-F file=@${FILE}`}\n`,
  ].join("\n");

const python = (card, example) =>
  [
    "from lowfold_service.client import Client",
    "",
    `client = Client(${asPython(ROOT.slice(0, -1))})${storedKey() ? "  # Reads LOWFOLD_API_KEY." : ""}`,
    `rows = ${asPython(example ? [example] : FILE)}`,
    `print(client.predict(${asPython(card.id)}, rows).labels)\n`,
  ].join("\n");

/** Without an example row, the lines send a file. */
export const snippetsPanel = (card, example) =>
  panel("Call it", snippet("curl", curl(card, example)), snippet("Python", python(card, example)));
