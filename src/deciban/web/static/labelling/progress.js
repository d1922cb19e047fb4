// When to stop: the curve of expected accuracy against labels given, and the share of the pile that is sure.

import { card, fill, html, svg } from "../dom.js";
import * as format from "../format.js";

const whole = (share) => `${Math.round(100 * share)}%`;

function figure(series, value, caption) {
  const swatch = svg("svg.swatch", { viewBox: "0 0 28 8", "aria-hidden": "true" }, svg("path.line", { d: "M0,4H28" }));
  return html("div", { class: series }, html("dt.hint", swatch, caption), html("dd", value));
}

function chart(points) {
  const [first, end] = [points[0], points.at(-1)];
  const x = (point) => (100 * point.labels) / Math.max(end.labels, 1);
  const trace = (some, field) =>
    some.map((each) => `${x(each).toFixed(2)},${(100 - 100 * each[field]).toFixed(2)}`).join("L");
  const sure = points.filter((point) => point.sure !== null);
  const dot = (series, value) =>
    value !== null && html("span.point", { class: series, style: { left: "100%", top: `${100 - 100 * value}%` } });
  const description =
    `Expected accuracy went from ${whole(first.accuracy)} at ${format.plural(first.labels, "label")} ` +
    `to ${whole(end.accuracy)} at ${format.count(end.labels)}`;
  return html(
    "figure.learning",
    html("div.levels", { "aria-hidden": "true" }, ["100%", "50%", "0%"].map((level) => html("span", level))),
    html(
      "div.plot",
      svg(
        "svg",
        { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": description },
        svg("path.area.accuracy", { d: `M${trace(points, "high")}L${trace(points.toReversed(), "low")}Z` }),
        svg("path.line.accuracy", { d: `M${trace(points, "accuracy")}` }),
        sure.length > 0 && svg("path.line.sure", { d: `M${trace(sure, "sure")}` }),
      ),
      dot("sure", end.sure),
      dot("accuracy", end.accuracy),
    ),
    html("figcaption", html("span", "0"), html("span", format.plural(end.labels, "label"))),
  );
}

function drawCurve({ curve, sure_from }) {
  const end = curve.at(-1);
  if (!end) return html("p.hint", "The curve of accuracy begins at about 20 labels, of two classes or more.");
  const range = html("span.hint", ` ${whole(end.low)} to ${whole(end.high)}`);
  return [
    html(
      "dl.figures",
      figure("accuracy", [whole(end.accuracy), range], "Expected accuracy"),
      end.sure !== null && figure("sure", whole(end.sure), `Of the rest, over ${whole(sure_from)} sure`),
    ),
    chart(curve),
    html("p.hint", "Stop when these are high enough for your job, or when both lines have levelled off."),
  ];
}

export function progressCard() {
  const counts = html("p.facts.counts");
  const trouble = html("p.problem", { role: "alert" });
  const body = html("div.stack");
  return {
    element: card(".progress", "Progress", counts, trouble, body),
    follow(found) {
      const parts = ["labelled", "skipped", "left"].filter((name) => found[name] > 0 || name !== "skipped");
      fill(counts, parts.map((name) => `${format.count(found[name])} ${name}`).join(" · "));
      const message = found.trouble ? `Your labels are saved, but the model is behind them. ${found.trouble}` : "";
      if (trouble.textContent !== message) trouble.textContent = message;
      fill(body, drawCurve(found));
    },
  };
}
