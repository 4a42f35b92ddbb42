// Builds elements. Strings become text nodes, never markup, so nothing that a user wrote can run.

/** `h("button.sj-chip", { onclick }, "text")`. Null and false children are left out. */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (value != null) element.setAttribute(name, value);
  }
  element.append(...asNodes(children));
  return element;
}

/**
 * Makes an element's content like `children`, and touches only what differs, so that selected text and the focus stay.
 * A child with a `data-key` is matched by it, and any other by its place. Of handlers, only `onclick` is renewed.
 */
export function patch(element, ...children) {
  const keyOf = (node) => node.dataset?.key ?? node.nodeName;
  const unclaimed = Map.groupBy(element.childNodes, keyOf);
  const nodes = asNodes(children).map((wanted) => renew(unclaimed.get(keyOf(wanted))?.shift(), wanted));
  for (const node of [...unclaimed.values()].flat()) node.remove();
  let next = element.firstChild;
  for (const node of nodes) {
    if (node === next) next = node.nextSibling;
    else element.insertBefore(node, next);
  }
}

function renew(node, wanted) {
  if (node?.nodeName !== wanted.nodeName) return wanted;
  if (node instanceof Text) {
    if (node.data !== wanted.data) node.data = wanted.data;
    return node;
  }
  for (const name of node.getAttributeNames()) if (!wanted.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of wanted.attributes)
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  node.onclick = wanted.onclick;
  patch(node, [...wanted.childNodes]);
  return node;
}

function asNodes(children) {
  const present = children.flat(Infinity).filter((child) => child != null && child !== false);
  return present.map((child) => (child instanceof Node ? child : new Text(child)));
}

/** A labelled drop-down. `show` takes its options as `[value, text]` pairs. */
export function picker(label, onPick) {
  const select = h("select", { "aria-label": label, onchange: () => onPick?.(select.value) });
  return {
    element: h("label.sj-picker", {}, h("span", {}, label), select),
    select,
    show(options, chosen) {
      const option = ([value, text]) => h("option", { value, "data-key": value }, text);
      patch(select, options.map(option));
      if (select.value !== chosen) select.value = chosen;
    },
  };
}

export function phaseBadge(phase) {
  return h("span.sj-phase", { "data-phase": phase }, phase);
}

/** A list of `[term, description]` pairs, less those that have no description. */
export function facts(pairs) {
  const known = pairs.filter(([, description]) => description != null);
  const fact = ([term, description]) => h("div", { "data-key": term }, h("dt", {}, term), h("dd", {}, description));
  return h("dl.sj-facts", {}, known.map(fact));
}

/** A bar of `[kind, amount]` parts. The kind gives a part its colour. */
export function meter(parts) {
  const total = parts.reduce((sum, [, amount]) => sum + amount, 0);
  const part = ([kind, amount]) => amount > 0 && h("span", { "data-phase": kind, style: `flex: ${amount / total}` });
  return h("div.sj-meter", {}, parts.map(part));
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
