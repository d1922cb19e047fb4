// ---- Arithmetic

const sum = (values) => values.reduce((total, value) => total + value, 0);
const max = (values) => values.reduce((most, value) => Math.max(most, value), -Infinity);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const square = (value) => value * value;
const zeros = (size) => new Array(size).fill(0);
/** The data writes the log of 0 as -1e200. */
const isRuledOut = (log) => log < -1e190;

function logTotal(logs) {
  const top = max(logs);
  return top === -Infinity ? top : top + Math.log(sum(logs.map((log) => Math.exp(log - top))));
}

function normalise(logs) {
  const top = max(logs);
  const lags = logs.map((log) => log - top);
  const total = logTotal(lags);
  return lags.map((lag) => lag - total);
}

/** How many of the sorted values are at most `value`. */
function countUpTo(sorted, value) {
  let low = 0;
  let high = sorted.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (sorted[middle] <= value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** The place of a value among sorted ones, or -1. */
function find(sorted, value) {
  const at = countUpTo(sorted, value) - 1;
  return sorted[at] === value ? at : -1;
}

/** Straight between the points, and level outside them. */
function interpolate(x, xs, ys) {
  const at = countUpTo(xs, x) - 1;
  if (at < 0 || at === xs.length - 1 || x === xs[at]) return ys[Math.max(at, 0)];
  return ys[at] + (ys[at + 1] - ys[at]) * ((x / 2 - xs[at] / 2) / (xs[at + 1] / 2 - xs[at] / 2));
}

/** A table with `starts`: the cells of keys[i] lie from starts[i] up to starts[i + 1]. */
function openTable(table) {
  const starts = new Uint32Array(table.sizes.length + 1);
  table.sizes.forEach((size, at) => (starts[at + 1] = starts[at] + size));
  return { ...table, starts };
}

/** Add `times` the values of one key to an array by class. The place -1 has none. */
function addCells(byClass, { starts, classes, values }, at, times = 1) {
  for (let cell = starts[at]; cell < starts[at + 1]; cell++) byClass[classes[cell]] += times * values[cell];
  return byClass;
}
