// The notebook widget: widget.py keeps `view` and `notice` up to date.

import { App } from "./app.js";

export function render({ model, el }) {
  el.classList.add("sweepjob", "sj-widget");
  let app;
  const show = () => app?.show(JSON.parse(model.get("view")));
  const notify = () => app?.notify(model.get("notice"));
  // The colours can be read only once the notebook has put the element in the page.
  const attachment = new ResizeObserver(() => {
    if (app || !el.clientWidth) return;
    app = new App(el);
    show();
    notify();
  });
  attachment.observe(el);
  model.on("change:view", show);
  model.on("change:notice", notify);
  return () => {
    attachment.disconnect();
    app?.close();
  };
}
