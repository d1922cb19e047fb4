// ---- Cells, each { type, figure, text, key }

const [STRING, GAP, NUMBER, DATE, MARK, CODE, PROSE] = [0, 1, 2, 3, 4, 5, 6];
const isAscii = (text) => /^[\0-\x7f]*$/.test(text);
const SPACES = "\\t-\\r\\x1c- \\x85\\xa0\\u1680\\u2000-\\u200a\\u2028\\u2029\\u202f\\u205f\\u3000";
const [UNPADDED, ASCII_UNPADDED] = [SPACES, "\\t-\\r "].map((space) => new RegExp(`[^${space}](.*[^${space}])?`, "s"));
const NUMBER_SHAPES = {
  ".": /^[-+]?((\d+|[1-9]\d{0,2}(,\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i,
  ",": /^[-+]?(\d+(,\d+)?(e[-+]?\d+)?|[1-9]\d{0,2}(\.\d{3})+(,\d+)?)$/i,
};
const DATE_SHAPE = new RegExp(
  String.raw`^(\d{4}|\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d?)` +
    String.raw`(?:[t ](\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)? ?([ap]m)? ?(?:z|utc|gmt|([-+])(\d\d):?(\d\d)?)?)?$`,
);

function refuse(value, column, reason) {
  throw new RangeError(`${JSON.stringify(String(value).slice(0, 60))} in column ${JSON.stringify(column)} ${reason}.`);
}

/** Of a cell's readings under two styles, that of the column's style, or else the only one. */
function chooseReading(readings, style, text, column) {
  const [first, second] = Object.values(readings);
  if (!Number.isNaN(readings[style] ?? NaN)) return readings[style];
  if (Math.abs(first - second) > 0) refuse(text, column.name, "can be read in two ways");
  return Number.isNaN(first) ? second : first;
}

function readNumber(text, column) {
  const bare = (column.unit && text.endsWith(column.unit) ? text.slice(0, -column.unit.length).trim() : text)
    .normalize("NFKC")
    .replace(/[\u2212\u2013]/g, "-")
    .replace(/^\((.*\d.*)\)$/, "-$1")
    .replace(/^([-+]?) ?[A-Z]{0,2}\p{Sc} ?| ?([A-Z]{0,2}\p{Sc}|%)$/gu, "$1")
    .replace(/^([\d.,' ]*\d)-$/, "-$1")
    .replace(/^[-+]?\d{1,3}([ '\u2019]\d{3})+([.,]\d+)?$/, (spaced) => spaced.replace(/[ '\u2019]/g, ""));
  const read = (mark, other) =>
    NUMBER_SHAPES[mark].test(bare) ? Number(bare.replaceAll(other, "").replace(mark, ".")) : NaN;
  const style = column.decimal ?? (text.includes(",") ? null : ".");
  const figure = chooseReading({ ".": read(".", ","), ",": read(",", ".") }, style, text, column);
  if (Number.isNaN(figure) || !/[%\uff05]\)?$/.test(text)) return figure;
  return figure / (column.percent ?? refuse(text, column.name, "has a percent sign, which training did not have"));
}

/** Seconds since 1970, or NaN. */
function readDate(text, column) {
  const spaced = column.role === "date" ? text.replace(/^(\d{4})(\d\d)(\d\d)$/, "$1-$2-$3") : text;
  const parts = DATE_SHAPE.exec(spaced.toLowerCase());
  if (!parts) return NaN;
  const [, a, separator, b, c, hour = 0, minute = 0, second = 0, half, sign, zoneHour = 0, zoneMinute = 0] = parts;
  const hours = half && hour <= 12 ? (hour % 12) + 12 * (half === "pm") : +hour;
  const offset = (sign === "-" ? -1 : 1) * (60 * zoneHour + +zoneMinute);
  const read = (year, month, day) => {
    const date = new Date(0);
    date.setUTCFullYear(year.length === 4 ? +year : +year + (year < 69 ? 2000 : 1900), month - 1, day);
    const isDay = year.length > 1 && date.getUTCMonth() === month - 1 && date.getUTCDate() === +day;
    const isTime = hour <= 24 && minute < 60 && second <= 60;
    return isDay && isTime ? date / 1000 + (60 * hours + +minute - offset) * 60 + +second : NaN;
  };
  if (a.length === 4 || (column.dates === "ymd" && c.length < 4)) return read(a, b, c);
  if (separator === ".") return c.length === 4 || a.length + b.length === 4 ? read(c, b, a) : NaN;
  return chooseReading({ dmy: read(c, b, a), mdy: read(c, a, b) }, column.dates, text, column);
}

/** A value as Python writes it. */
function spell(value) {
  if (value instanceof Date) return value.toISOString().slice(0, 19).replace("T", " ");
  const isTiny = typeof value === "number" && value !== 0 && Math.abs(value) < 1e-4;
  return isTiny ? value.toExponential().replace(/-(\d)$/, "-0$1") : String(value);
}

function findType(text, marks) {
  const pieces = text.split(/[\t-\r ]+/);
  const size = isAscii(text) ? text.length : encoder.encode(text).length;
  if (size > 100 || pieces.length > 8) return PROSE;
  if (marks.includes(text.replace(/[A-Z]/g, (letter) => letter.toLowerCase()))) return text ? MARK : GAP;
  if (/^(0\d+|\d{16,})$/.test(text)) return CODE;
  if (/^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(text)) return STRING;
  const words = pieces.filter((piece) => /^[a-z]/i.test(piece)).length;
  const digits = text.replace(/\D/g, "").length;
  return isAscii(text) && digits && (words <= 1 || (words < pieces.length && 2 * digits > size)) ? CODE : STRING;
}

/** The words in a code: two letters or more, or four with digits on one side, unless they could be hexadecimal. */
function cutStems(code) {
  const stems = code.split(/[^a-z\d]+/i).map((run) => /^(?:([a-z]{2,})|([a-z]{4,})\d+|\d+([a-z]{4,}))$/i.exec(run));
  return stems
    .map((stem) => stem?.slice(1).join("") ?? "")
    .filter((stem) => /[g-z]/i.test(stem))
    .join(" ");
}

function readString(written, column, marks) {
  const { role, name } = column;
  const trimmed = ASCII_UNPADDED.exec(written)?.[0] ?? "";
  let text = trimmed;
  if (role === "category" || findType(trimmed, marks) !== PROSE) {
    if (text !== written || !isAscii(text)) text = (UNPADDED.exec(text)?.[0] ?? "").normalize("NFC");
    text = /^(true|false)$/i.test(text) ? text.toLowerCase() : text;
    if (role === "category" || role === "strings") text = text.replace(/^(-?(0|[1-9]\d*))\.0$/, "$1");
  }
  let type = column.missing.includes(text) ? GAP : findType(text, marks);
  if (type === GAP || (type === MARK && (role === "number" || role === "date"))) return { type: GAP };
  if (role === "category") type = STRING;
  if (type !== PROSE && type !== MARK && role !== "category" && role !== "strings" && /[0-9\uff10-\uff19]/.test(text)) {
    const isDigits = role === "auto" && type === CODE && /^\d+$/.test(text);
    const number = role === "date" || isDigits ? NaN : readNumber(text, column);
    if (Number.isFinite(number)) return { type: NUMBER, figure: number, signed: text.includes("%") };
    const seconds = role === "number" ? NaN : readDate(text, column);
    if (!Number.isNaN(seconds)) return { type: DATE, figure: seconds };
  }
  if (role === "number") refuse(text, name, "is not a number. Write it as in 1234.5");
  if (role === "date") refuse(text, name, "is not a date. Write it as in 2024-03-31 or 2024-03-31T09:30:00Z");
  if (type === PROSE) return { type, text: written };
  const key = keyOf(withLastBit(hashText(text), type === CODE));
  return { type, key, text: type === CODE ? cutStems(text) : text };
}

function readCell(value, column, marks) {
  const { role, name } = column;
  const isDate = value instanceof Date;
  if (value === null || Number.isNaN(isDate ? +value : value)) return { type: GAP };
  if (role === "vector") {
    const numbers = Array.from(typeof value === "string" ? JSON.parse(value.trim() || "[]") : value);
    if (typeof value === "number" || !numbers.every(Number.isFinite)) refuse(value, name, "is not a list of numbers");
    return numbers.length ? { type: STRING, numbers } : { type: GAP };
  }
  if (Array.isArray(value) && (role === "text" || role === "strings")) {
    if (!value.every((token) => typeof token === "string")) refuse(value, name, "is not a list of strings");
    return { type: value.length ? PROSE : GAP, text: value };
  }
  if (Object(value) === value && !isDate) refuse(value, name, "is not a string, a number, a boolean or a date");
  if (role === "text")
    return column.missing.includes(spell(value)) ? { type: GAP } : { type: STRING, text: spell(value) };
  if (isDate && (role === "date" || role === "auto")) return { type: DATE, figure: Math.floor(value / 1000) };
  const isNumber =
    role === "number" ? !isDate && typeof value !== "string" : role === "auto" && typeof value === "number";
  const cell = isNumber ? { type: NUMBER, figure: Number(value) } : readString(spell(value), column, marks);
  if (cell.type === NUMBER && !cell.signed && Math.abs(cell.figure) > (column.largest ?? Number.MAX_VALUE)) {
    refuse(value, name, column.largest ? "lacks the percent sign that it had in training" : "is infinite");
  }
  return cell;
}

/** The cells that a row gives, by column. `Order ID` is `order_id`, and { a: { b } } has the column a.b. */
function readRow(row, model) {
  if (typeof row === "string" || (Array.isArray(row) && model.text_column === "text")) {
    if (model.text_column === null) throw new TypeError("This model reads several columns. Give the row as an object.");
    row = { [model.text_column]: row };
  }
  if (Object(row) !== row) throw new TypeError("A row must be a string or an object.");
  const flatten = (name, value) =>
    value?.constructor === Object && !model.columns.some((column) => column.name === name)
      ? Object.entries(value).flatMap(([part, inner]) => flatten(`${name}.${part}`, inner))
      : [[name, value]];
  const given = new Map((row instanceof Map ? [...row] : Object.entries(row)).flatMap((entry) => flatten(...entry)));
  const fold = (name) =>
    name
      .normalize("NFKC")
      .toLowerCase()
      .replace(/[\s_-]+/g, "");
  const findSpelling = (wanted) => {
    const alike = [...given.keys()].filter((name) => fold(name) === fold(wanted) && !model.inputs.includes(name));
    return alike.length === 1 ? alike[0] : wanted;
  };
  const cells = new Map();
  for (const column of model.columns) {
    const value = given.get(given.has(column.name) ? column.name : findSpelling(column.name));
    if (value !== undefined) cells.set(column.name, readCell(value, column, model.marks));
  }
  return cells;
}
