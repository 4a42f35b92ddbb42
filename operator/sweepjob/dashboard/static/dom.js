// Builds elements. Strings become text nodes, never markup, so nothing that a user wrote can run.

/** `h("button.sj-chip", { onclick }, "text")`. Null and false children are left out. */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null) element.setAttribute(name, value);
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

/** A labelled drop-down. Its options are only replaced when they change, so that an open list stays open. */
export function picker(label, onPick) {
  const select = h("select", { "aria-label": label, onchange: () => onPick(select.value) });
  let listed;
  return {
    element: h("label.sj-picker", {}, h("span", {}, label), select),
    show(options, chosen) {
      const key = JSON.stringify(options);
      if (key !== listed)
        fill(
          select,
          options.map(([value, text]) => h("option", { value }, text)),
        );
      listed = key;
      select.value = chosen;
    },
  };
}

export function phaseBadge(phase) {
  return h("span.sj-phase", { "data-phase": phase }, phase);
}

/** A list of `[term, description]` pairs, less those that have no description. */
export function facts(pairs) {
  const known = pairs.filter(([, description]) => description != null);
  return h(
    "dl.sj-facts",
    {},
    known.map(([term, description]) => [h("dt", {}, term), h("dd", {}, description)]),
  );
}

/** `start(event)` returns the function that is called with each later event of the drag, and whether it is the last. */
export function onDrag(element, start) {
  element.addEventListener("pointerdown", (down) => {
    if (down.button !== 0) return;
    const follow = start(down);
    const drag = new AbortController();
    const { signal } = drag;
    const end = (event) => {
      drag.abort();
      follow(event.type === "pointerup" ? event : down, true);
    };
    element.setPointerCapture(down.pointerId);
    element.addEventListener("pointermove", (event) => follow(event, false), { signal });
    for (const type of ["pointerup", "pointercancel"]) element.addEventListener(type, end, { signal });
  });
}
