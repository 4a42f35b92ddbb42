// Light or dark, and the colours of theme.css in the form that plotly.js takes.

export const PHASES = ["Succeeded", "Stopped", "Running", "Paused", "Pending", "Failed", "Cancelled"];

const SCALE_STOPS = [0, 0.4, 0.7, 0.9, 1];
const SYSTEM_IS_DARK = matchMedia("(prefers-color-scheme: dark)");

/** Follows the notebook's theme, or else the system's, until the user picks one. Returns the function that flips it. */
export function followTheme(root, store, signal) {
  let chosen;
  const apply = () => {
    const theme = chosen ?? (surroundingsAreDark() ? "dark" : "light");
    if (theme === root.dataset.theme && store.colors) return;
    root.dataset.theme = theme;
    store.colors = readColors(root);
    store.publish("theme");
  };
  const observer = new MutationObserver(apply);
  observer.observe(document.body, { attributes: true });
  SYSTEM_IS_DARK.addEventListener("change", apply, { signal });
  signal.addEventListener("abort", () => observer.disconnect());
  apply();
  return () => {
    chosen = root.dataset.theme === "dark" ? "light" : "dark";
    apply();
  };
}

function surroundingsAreDark() {
  const { jpThemeLight, vscodeThemeKind } = document.body.dataset;
  if (jpThemeLight) return jpThemeLight === "false";
  return vscodeThemeKind ? !vscodeThemeKind.endsWith("light") : SYSTEM_IS_DARK.matches;
}

function readColors(root) {
  const style = getComputedStyle(root);
  // A custom property keeps both colours of its `light-dark()`.
  const both = (name) => style.getPropertyValue(`--sj-${name.toLowerCase()}`).match(/#\w+/g);
  const read = (name) => both(name)?.[root.dataset.theme === "dark" ? 1 : 0] ?? "";
  const names = ["text", "muted", "faint", "grid", "card", "accent", "best", "selected", ...PHASES];
  const scale = SCALE_STOPS.map((stop, at) => [stop, read(`scale-${at}`)]);
  return {
    ...Object.fromEntries(names.map((name) => [name, read(name)])),
    series: ["accent", "Stopped", "best", "selected", "Running", "Failed", "Paused", "Cancelled"].map(read),
    font: style.fontFamily,
    scale,
    ofMerit: (merit) => colorOnScale(scale, merit),
  };
}

/** Takes `#rrggbb`. Lines of such a colour add up where they overlap, unlike those of a translucent trace. */
export function translucent(color, opacity) {
  return (
    color +
    Math.round(255 * opacity)
      .toString(16)
      .padStart(2, "0")
  );
}

function colorOnScale(scale, merit) {
  const above = Math.max(
    1,
    scale.findIndex(([stop]) => stop >= merit),
  );
  const [[start, from], [end, to]] = scale.slice(above - 1);
  const channel = (hex, at) => parseInt(hex.slice(at, at + 2), 16);
  const mix = (at) => channel(from, at) + ((channel(to, at) - channel(from, at)) * (merit - start)) / (end - start);
  return `#${[1, 3, 5].map((at) => Math.round(mix(at)).toString(16).padStart(2, "0")).join("")}`;
}
