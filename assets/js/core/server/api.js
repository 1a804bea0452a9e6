/** Requests to `kevui/ui/endpoints/`. `make lint` writes their types, which are imported from "messages". */
/** @import {Replies, Requests} from "messages" */
import { ifPossible } from "../base/storage.js";
import { dataHandle, store } from "../base/store.js";
import { withQuotes } from "../base/words.js";
import { sandbox } from "./sandbox.js";

/** The server heard the request, and turned it down. Any other error means that it was not reached. */
export class Refused extends Error {}

class TurnedAway extends Error {}

export const SIGNED_OUT = "You are signed out.";

const TURNED_AWAY = /** @type {Record<number, string>} */ ({
  401: SIGNED_OUT,
  403: "You are no longer let in. Reload the page to see why.",
  429: "That was too many requests, so they are slowed down.",
});
/** @type {Partial<Record<keyof Requests, number>>} */
const PATIENCE_MS = { act: 15_000, poll: 15_000, cases: 30_000 };

/** Tells the server which of a viewer's pages asks. */
export const pageId = newId();

const newName = newId() + newId();
/** In a demo, this names the browser's sandbox. */
export const visitor = { "X-Kevui-Visitor": ifPossible(() => localStorage["kevui.visitor"] ??= newName) ?? newName };

/** @param {string} path */
export const url = (path) => new URL(path, location.href).href;

/**
 * Every request also says which dataset and page it is from, and what news the page has had.
 * @template {keyof Requests} Name
 * @param {Name} name @param {Requests[Name]} request @returns {Promise<Replies[Name]>}
 */
export async function call(name, request) {
  const patience = PATIENCE_MS[name];
  const context = { data: dataHandle(), page: pageId, revision: store.revision };
  const expected = sandbox.name;
  let reply;
  try {
    const response = await fetch(url(`gradio_api/run/${name}`), {
      method: "POST",
      headers: { "Content-Type": "application/json", ...visitor },
      body: JSON.stringify({ data: [JSON.stringify({ ...context, ...request })] }),
      keepalive: name === "claim",
      signal: patience ? AbortSignal.timeout(patience) : null,
    });
    if (response.status in TURNED_AWAY) throw new TurnedAway(TURNED_AWAY[response.status]);
    reply = response.ok
      ? JSON.parse((await response.json()).data[0])
      : { error: `The server failed (HTTP ${response.status}). Its terminal may say why.` };
  } catch (error) {
    throw error instanceof TurnedAway ? error : new Error("The server cannot be reached.");
  }
  if ("sandbox" in reply) sandbox.compare(expected, reply.sandbox);
  if ("error" in reply) throw new Refused(withQuotes(reply.error));
  return reply.value;
}

/** @param {unknown} error */
export const messageOf = (error) => error instanceof Error ? error.message : String(error);

/** `crypto.randomUUID` is missing on plain HTTP. */
export function newId() {
  return [...crypto.getRandomValues(new Uint8Array(8))].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** Hand the browser a file that an endpoint has made. @param {string} path */
export function download(path) {
  const link = document.createElement("a");
  Object.assign(link, {
    href: url(`gradio_api/file=${encodeURIComponent(path)}`),
    download: path.split(/[\\/]/).at(-1),
  }).click();
}
