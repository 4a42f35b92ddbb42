// The notebook widget: widget.py keeps `view` and `notice` up to date.

import { SweepPage } from "./sweep-page.js";

export function render({ model, el }) {
  el.classList.add("sweepjob", "sj-widget");
  let page;
  const show = () => page?.show(JSON.parse(model.get("view")));
  const notify = () => page?.notify(model.get("notice"));
  // The colours can be read only once the notebook has put the element in the document.
  const attachment = new ResizeObserver(() => {
    if (page || !el.clientWidth) return;
    page = new SweepPage(el);
    show();
    notify();
  });
  attachment.observe(el);
  model.on("change:view", show);
  model.on("change:notice", notify);
  return () => {
    attachment.disconnect();
    page?.close();
  };
}
