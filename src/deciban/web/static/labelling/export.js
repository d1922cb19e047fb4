// Downloading the labelled rows, or all rows with predictions.

import { post } from "../api.js";
import { button, card, html } from "../dom.js";
import { refresher } from "../status.js";

const FORMATS = { csv: "CSV", jsonl: "JSON Lines", parquet: "Parquet" };
const MILLISECONDS_TO_DOWNLOAD = 60_000;

export function exportCard(modelName) {
  let predictions = false;
  const download = (isAll) => () => {
    predictions = isAll;
    fetchFile();
  };
  const options = Object.entries(FORMATS).map(([value, name]) => html("option", { value }, name));
  const format = html("select", { "aria-label": "Format" }, options);
  const labelled = button("button", download(false), "Labelled rows");
  const all = button("button", download(true), "All rows, with predictions");
  const element = card(".export", "Export", format, html("div.chips", labelled, all));

  const fetchFile = refresher(element, async () => {
    const name = `${modelName.replace(/\.model$/, "")}-${predictions ? "all" : "labelled"}.${format.value}`;
    const href = URL.createObjectURL(await post("label/export", { format: format.value, predictions }));
    html("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), MILLISECONDS_TO_DOWNLOAD);
  });

  return {
    element,
    follow(found) {
      labelled.disabled = found.labelled === 0;
      all.disabled = found.classes.length < 2;
    },
  };
}
