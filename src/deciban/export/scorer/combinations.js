// ---- Columns in combination

/** The slot of a cell on an axis, or -1. */
function findSlot({ numbers, cuts, others }, cell) {
  if (cell?.type === NUMBER) return numbers ? countUpTo(cuts, cell.figure) : -1;
  const isValue = cell?.type === STRING || cell?.type === CODE;
  const at = cell ? others.indexOf(isValue ? Math.floor(cell.key / 8) : cell.type === DATE ? "date" : "gap") : -1;
  return at < 0 ? -1 : numbers + at;
}

/** The sum of weight x log((k_c / q_c + m) / (k + m)), where `count` gives k and a multiple of q for a combination. */
function makeCombined(term, size, count) {
  const combinations = term.combinations.map((each) => ({ ...each, table: openTable(each.table) }));
  const radices = term.axes.map(({ numbers, others }) => numbers + others.length + 1);
  return (cells) => {
    const slots = term.axes.map((axis) => findSlot(axis, cells.get(axis.column)));
    const logs = zeros(size);
    for (const { members, weight, table } of combinations) {
      if (members.some((axis) => slots[axis] < 0)) continue;
      const [counts, expected] = count(members, table, slots, radices);
      const rows = sum(counts);
      const whole = sum(expected);
      counts.forEach((k, c) => (logs[c] += weight * Math.log(((k * whole) / expected[c] + term.m) / (rows + term.m))));
    }
    return { logs };
  };
}

/** The lower Cholesky factor of some rows and columns of a covariance. */
function factorise(covariance, given) {
  const factor = [];
  given.forEach((row, i) => {
    const line = (factor[i] = []);
    for (let j = 0; j <= i; j++) {
      let rest = covariance[row][given[j]];
      for (let k = 0; k < j; k++) rest -= line[k] * factor[j][k];
      line.push(j < i ? rest / factor[j][j] : Math.sqrt(Math.max(rest, 1e-14 * covariance[row][row])));
    }
  });
  return factor;
}

/** The log density of a Student's bell at some offsets from its middle, less a constant. */
function scoreBell(factor, offsets, freedom) {
  const turned = [];
  factor.forEach((line, i) => turned.push(turned.reduce((rest, z, j) => rest - line[j] * z, offsets[i]) / line[i]));
  const squares = sum(turned.map((z) => z * z));
  const width = sum(factor.map((line, i) => Math.log(line[i])));
  return -width - 0.5 * (freedom + offsets.length) * Math.log1p(squares / freedom);
}
