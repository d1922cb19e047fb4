// Talking to the server, and keeping the token.

const KEY = "deciban-token";

export const hasToken = () => Boolean(sessionStorage.getItem(KEY));

export const keepToken = (token) => sessionStorage.setItem(KEY, token);

/** Move a token from the start-up link into this tab's storage, and out of the address bar. */
export function takeTokenFromLink() {
  const find = (part) => new URLSearchParams(part.slice(1).replaceAll("+", "%2B")).get("token");
  const [inHash, inQuery] = [find(location.hash), find(location.search)];
  if (!inHash && !inQuery) return;
  keepToken(inHash || inQuery);
  history.replaceState(null, "", location.pathname + (inHash ? "" : location.hash));
}

// Deleting half of an emoji leaves a lone surrogate, which is not text.
const wellFormed = (_, value) => (typeof value === "string" ? value.toWellFormed() : value);

export async function post(route, body = {}) {
  let response;
  try {
    response = await fetch(`v1/${route}`, {
      method: "POST",
      headers: {
        Authorization: `Bearer ${sessionStorage.getItem(KEY).replace(/[^!-~]/g, "?")}`,
        "Content-Type": "application/json",
      },
      body: JSON.stringify(body, wellFormed),
    });
  } catch {
    throw new Error("The server does not answer. Is “deciban serve” still running?");
  }
  if (response.status === 401) {
    sessionStorage.removeItem(KEY);
    dispatchEvent(new Event("tokenrefused"));
  }
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.detail);
  return answer;
}

/**
 * A function that brings `element` up to date by running `work`. Calls made while one is under way fold
 * into a single further run, so fast typing never queues requests and answers never arrive out of order.
 */
export function refresher(element, problem, work) {
  let running = false;
  let stale = false;
  return async () => {
    stale = true;
    if (running) return;
    running = true;
    element.setAttribute("aria-busy", "true");
    while (stale) {
      stale = false;
      try {
        await work();
        problem.textContent = "";
      } catch (error) {
        problem.textContent = error.message;
      }
    }
    running = false;
    element.classList.toggle("failed", Boolean(problem.textContent));
    element.setAttribute("aria-busy", "false");
  };
}
