// The frame of the page: the token, the theme, and which view the address names.

import { hasToken, keepToken, post, takeTokenFromLink } from "./api.js";
import { browse } from "./browse.js";
import { fill, html, icon } from "./dom.js";
import * as format from "./format.js";
import { lessonPage } from "./lessons/index.js";
import { workbench } from "./workbench.js";

const HALF_MOON = "M8 1a7 7 0 1 0 0 14A7 7 0 0 0 8 1zm0 1.4v11.2a5.6 5.6 0 0 1 0-11.2z";
const main = document.getElementById("main");
const sections = document.getElementById("sections");
const memory = {};
let visit = 0;

function setUpTheme() {
  const root = document.documentElement;
  const toggle = document.getElementById("theme");
  root.style.colorScheme = localStorage.getItem("deciban-theme") ?? "";
  toggle.append(icon(HALF_MOON));
  toggle.addEventListener("click", () => {
    const dark = root.style.colorScheme ? root.style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    root.style.colorScheme = dark ? "light" : "dark";
    localStorage.setItem("deciban-theme", root.style.colorScheme);
  });
}

function askForToken(refused) {
  visit++;
  const box = html("input", { type: "password", id: "token", required: true, autocomplete: "off" });
  const onsubmit = (event) => {
    event.preventDefault();
    keepToken(box.value.trim());
    route();
  };
  fill(sections);
  fill(
    main,
    html(
      "form.card.gate",
      { onsubmit },
      html("h1", "This server needs its token"),
      html("p", "Open the link that ", html("code", "deciban serve"), " printed when it started, or enter the value of ", html("code", "DECIBAN_TOKEN"), "."),
      html("label.caption", { for: "token" }, "Token"),
      html("div.tools", box, html("button", "Open")),
      refused && html("p.problem", { role: "alert" }, "That is not this server’s token. Unless it is set, it changes at each start."),
    ),
  );
  box.focus();
}

function modelPage(overview, section) {
  const facts = html("p.facts");
  const describe = ({ rows, features }) => {
    const parts = [format.plural(rows, "row"), format.plural(overview.classes.length, "class", "classes"), features ? format.plural(features, "feature") : format.plural(overview.columns.length, "column")];
    facts.textContent = [...parts, overview.can_learn ? "learning allowed" : "read-only"].join(" · ");
  };
  // Another program may give the file new classes or columns, which need new controls.
  const onanswer = (result) => (result.shape === overview.shape ? describe(result) : route());
  describe(overview);
  const heading = html("div.heading", html("h1", html("bdi", overview.name)), facts);
  if (overview.classes.length < 2) return [heading, html("p.notice", "This model cannot answer until it has learnt rows of two classes.")];
  return [heading, section === "browse" ? browse(overview) : workbench(overview, { memory, onanswer })];
}

async function route() {
  takeTokenFromLink();
  if (!hasToken()) return askForToken(false);
  const mine = ++visit;
  const [, wanted, lesson] = location.hash.split("/");
  try {
    const { model } = await post("explore/overview");
    const tabs = [...(model ? [["ask", "Ask"], ["browse", "Browse"]] : []), ["lessons", "Lessons"]];
    const [section] = tabs.find(([name]) => name === wanted) ?? tabs[0];
    const view = section === "lessons" ? await lessonPage(lesson) : modelPage(model, section);
    if (mine !== visit) return;
    fill(sections, tabs.map(([name, title]) => html("a", { href: `#/${name}`, "aria-current": name === section && "page" }, title)));
    fill(main, view);
    document.title = `${main.querySelector("h1").textContent} · Deciban`;
  } catch (error) {
    if (mine === visit) fill(main, html("p.notice.problem", { role: "alert" }, error.message));
  }
}

setUpTheme();
addEventListener("tokenrefused", () => askForToken(true));
addEventListener("hashchange", async () => {
  await route();
  scrollTo(0, 0);
  if (hasToken()) main.focus({ preventScroll: true });
});
route();
