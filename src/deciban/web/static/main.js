// The frame of the page: the theme, the request for the token, and which view the address names.

import { post } from "./api.js";
import { browse } from "./browse.js";
import { fill, html, icon, named } from "./dom.js";
import * as format from "./format.js";
import { labelling } from "./labelling/index.js";
import { lessonPage } from "./lessons/index.js";
import { refresher } from "./status.js";
import { askOtherTabs, enterToken, getToken, takeTokenFromAddress, wasRefused } from "./token.js";
import { workbench } from "./workbench.js";

const HALF_MOON = "M8 1a7 7 0 1 0 0 14A7 7 0 0 0 8 1zm0 1.4v11.2a5.6 5.6 0 0 1 0-11.2z";
const main = document.getElementById("main");
const sections = document.getElementById("sections");

function setUpTheme() {
  const root = document.documentElement;
  const toggle = document.getElementById("theme");
  root.style.colorScheme = localStorage.getItem("deciban-theme") ?? "";
  toggle.append(icon(HALF_MOON));
  toggle.addEventListener("click", () => {
    const dark = root.style.colorScheme
      ? root.style.colorScheme === "dark"
      : matchMedia("(prefers-color-scheme: dark)").matches;
    root.style.colorScheme = dark ? "light" : "dark";
    localStorage.setItem("deciban-theme", root.style.colorScheme);
  });
}

function askForToken() {
  const box = html("input", { type: "password", id: "token", required: true, autocomplete: "off" });
  const onsubmit = (event) => {
    event.preventDefault();
    enterToken(box.value);
  };
  const refusal =
    "That is not this server’s token. Unless it is set, it changes at each start. Your work here is kept.";
  fill(sections);
  fill(
    main,
    html(
      "form.card.gate",
      { onsubmit },
      html("h1", "This server needs its token"),
      html(
        "p",
        "Paste the link that the server printed when it started, or the value of ",
        html("code", "DECIBAN_TOKEN"),
        ".",
      ),
      html("label.caption", { for: "token" }, "Token or link"),
      html("div.tools", box, html("button", "Open")),
      wasRefused() && html("p.problem", { role: "alert" }, refusal),
    ),
  );
  box.focus();
}

function modelPage(overview, section) {
  if (section === "label")
    return [html("div.heading", html("h1", html("bdi", overview.name))), labelling(overview.name)];
  const facts = html("p.facts");
  function describe({ label, rows, classes, features, columns, can_learn, can_label, tags }) {
    const parts = [
      format.plural(rows, "row"),
      tags ? format.plural(classes.length, "tag") : format.plural(classes.length, "class", "classes"),
      features ? format.plural(features, "feature") : format.plural(columns.length, "column"),
      can_label ? "being labelled" : can_learn ? "learning allowed" : "read-only",
    ];
    fill(facts, label && ["Predicts ", html("b", named(label)), " · "], parts.join(" · "));
  }
  describe(overview);
  const heading = html("div.heading", html("h1", html("bdi", overview.name)), facts);
  const needed = overview.tags ? "a row with a tag" : "rows of two classes";
  if (overview.classes.length < (overview.tags ? 1 : 2))
    return [heading, html("p.notice", `This model cannot answer until it has learnt ${needed}.`)];
  return [heading, section === "browse" ? browse(overview) : workbench(overview, { onmodel: describe })];
}

const route = refresher(main, async () => {
  if (!getToken()) await askOtherTabs();
  if (!getToken()) return askForToken();
  const address = location.hash;
  const [, wanted, lesson] = address.split("/");
  const { model } = await post("explore/overview");
  const tabs = [
    ...(model?.can_label ? [["label", "Label"]] : []),
    ...(model
      ? [
          ["ask", "Ask"],
          ["browse", "Browse"],
        ]
      : []),
    ["lessons", "Lessons"],
  ];
  const [section] = tabs.find(([name]) => name === wanted) ?? tabs[0];
  const view = section === "lessons" ? await lessonPage(lesson) : modelPage(model, section);
  if (address !== location.hash) return;
  fill(
    sections,
    tabs.map(([name, title]) => html("a", { href: `#/${name}`, "aria-current": name === section && "page" }, title)),
  );
  fill(main, view);
  document.title = `${main.querySelector("h1").textContent} · Deciban`;
});

setUpTheme();
takeTokenFromAddress();
addEventListener("tokenchange", route);
addEventListener("hashchange", async () => {
  takeTokenFromAddress();
  await route();
  scrollTo(0, 0);
  if (getToken()) main.focus({ preventScroll: true });
});
route();
