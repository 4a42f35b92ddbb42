// Numbers and durations as people read them.

const TIME_UNITS = [
  { name: "days", short: "d", seconds: 86400 },
  { name: "hours", short: "h", seconds: 3600 },
  { name: "minutes", short: "m", seconds: 60 },
  { name: "seconds", short: "s", seconds: 1 },
];

export function formatValue(value, digits = 4) {
  if (value == null) return "–";
  if (typeof value === "string") return value;
  const size = Math.abs(value);
  if (Number.isSafeInteger(value)) return String(value);
  if (size >= 1e6 || size < 1e-4) return Number(value.toPrecision(digits)).toExponential().replace("+", "");
  return String(Number(value.toPrecision(Math.max(digits, Math.ceil(Math.log10(size))))));
}

export function formatScore(score) {
  return formatValue(score, 5);
}

export function formatDuration(seconds) {
  if (seconds < 9.95) return `${Number(seconds.toFixed(1))}s`;
  const whole = Math.round(seconds);
  const position = TIME_UNITS.findIndex((unit) => whole >= unit.seconds);
  const [major, minor] = TIME_UNITS.slice(position);
  const rest = minor ? Math.floor((whole % major.seconds) / minor.seconds) : 0;
  return `${Math.floor(whole / major.seconds)}${major.short}${rest ? ` ${rest}${minor.short}` : ""}`;
}

/** The unit for an axis that spans this many seconds. */
export function timeUnit(span) {
  return TIME_UNITS.find((unit) => span >= 3 * unit.seconds) ?? TIME_UNITS.at(-1);
}

export function formatShare(share) {
  return `${Math.round(100 * share)}%`;
}

export function countOf(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}
