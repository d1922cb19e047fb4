// Talking to the server.

import { dropToken, getToken } from "./token.js";

const MILLISECONDS_OF_PATIENCE = 60_000;

/** The server has looked at the request and will not do it. After any other failure, it may or may not have. */
export class Refusal extends Error {}

/** No answer came, so the same request may yet succeed. */
export class Silence extends Error {}

/** The token was refused. The page asks for another, and then builds its view again. */
export class Locked extends Error {}

// Deleting half of an emoji leaves a lone surrogate, which is not text.
const wellFormed = (_, value) => (typeof value === "string" ? value.toWellFormed() : value);

export async function post(route, body = {}) {
  const token = getToken() ?? "";
  let response, answer;
  try {
    response = await fetch(`v1/${route}`, {
      method: "POST",
      headers: { Authorization: `Bearer ${token.replace(/[^!-~]/g, "?")}`, "Content-Type": "application/json" },
      body: JSON.stringify(body, wellFormed),
      signal: AbortSignal.timeout(MILLISECONDS_OF_PATIENCE),
    });
    const isFile = response.headers.get("Content-Type") === "application/octet-stream";
    answer = await (isFile ? response.blob() : response.json());
  } catch {
    throw new Silence("The server does not answer. Is it still running? Your work here is kept.");
  }
  if (response.ok) return answer;
  if (response.status !== 401) throw response.status < 500 ? new Refusal(answer.detail) : new Error(answer.detail);
  dropToken(token);
  throw new Locked(answer.detail);
}
