// Calls the API, and asks for a key when the server wants one.

import { askForKey, storedKey } from "./key.js";

/** The service's address, with any gateway prefix and a closing slash. */
export const ROOT = new URL("../..", import.meta.url).href;

/** A tag for templates, which escapes the values in a path. */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

/** The response, whatever its status, once the server has accepted the key or the user has given up. */
export async function send(address, options = {}) {
  for (;;) {
    const key = storedKey();
    const headers = { ...options.headers, ...(key && { Authorization: `Bearer ${key}` }) };
    const response = await fetch(ROOT + address, { ...options, headers, cache: "no-store" }).catch(
      (error) => {
        throw options.signal?.aborted ? error : new Error("The server does not answer.");
      },
    );
    if (response.status !== 401 && !(response.status === 403 && key)) return response;
    if (key !== storedKey()) continue; // Another call has got a new one meanwhile.
    const refusal =
      response.status === 403 ? await explain(response.clone()) : "The server refused that key.";
    if (!(await askForKey(key ? refusal : ""))) return response;
  }
}

async function explain(response) {
  const problem = await response.json().catch(() => ({})); // A gateway's errors are not JSON.
  return problem.detail ?? `The server answered ${response.status} ${response.statusText}.`;
}

export async function request(address, options) {
  const response = await send(address, options);
  if (!response.ok) throw Object.assign(new Error(await explain(response)), { status: response.status });
  return response;
}

export const json = async (address, options) => parse(await (await request(address, options)).text());

export const blob = async (address, options) => (await request(address, options)).blob();

/** `body` is JSON text. */
export const sendJson = (method, address, body) =>
  json(address, { method, body, headers: { "Content-Type": "application/json" } });

export function upload(address, files) {
  const body = new FormData();
  for (const [name, file] of Object.entries(files)) if (file) body.append(name, file);
  return json(address, { method: "POST", body });
}

export async function everyItem(address) {
  const items = [];
  for (let cursor = ""; cursor !== null;) {
    const page = await json(`${address}?limit=500${cursor && path`&cursor=${cursor}`}`);
    items.push(...page.items);
    cursor = page.next;
  }
  return items;
}

/** Classes and categories can be integers that a Number would round. Those become BigInts. */
const parse = (text) =>
  JSON.parse(text, (_, value, context) =>
    typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(context?.source)
      ? BigInt(context.source)
      : value,
  );
