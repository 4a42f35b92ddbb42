// One sweep. The report, the dashboard and the widget differ only in where its data comes from.

import { keepInAddress } from "./address.js";
import { comparedPanel } from "./compared.js";
import { computePanel } from "./compute.js";
import { curvesPanel } from "./curves.js";
import { detailsDrawer } from "./details.js";
import { filterBar } from "./filters.js";
import { importancePanel } from "./importance.js";
import { Page } from "./page.js";
import { parallelPanel } from "./parallel.js";
import { progressPanel } from "./progress.js";
import { scatter3dPanel, scatterPanel } from "./scatter.js";
import { spentPanel } from "./spent.js";
import { sweepControls } from "./steering.js";
import { summary } from "./summary.js";
import { tablePanel } from "./table.js";
import { timelinePanel } from "./timeline.js";

const PANELS = [
  curvesPanel,
  progressPanel,
  parallelPanel,
  importancePanel,
  scatterPanel,
  scatter3dPanel,
  timelinePanel,
  spentPanel,
  computePanel,
  tablePanel,
  comparedPanel,
];

export class SweepPage extends Page {
  /**
   * With an `address`, the `[name, value]` pairs that lead to this sweep, the page's address keeps the user's choices.
   * Only the dashboard has `readLog` and `steer`, which are those of a `LiveSweep`.
   */
  constructor(root, { tools, address, readLog, steer } = {}) {
    super(root, tools);
    this.address = address;
    Object.assign(this.context, { readLog, steer });
  }

  /** Takes what view.py makes. Later calls keep the filters, the zoom and the open trial. */
  show(sweep) {
    const isFirst = !this.store.sweep;
    if (isFirst && this.address) keepInAddress(this.store, this.address, this.context.signal);
    this.store.setSweep(sweep);
    if (isFirst) this.#build();
  }

  #build() {
    const { context, store, main } = this;
    if (context.steer) this.tools.prepend(sweepControls(context));
    this.layOut(
      [...summary(context, this.tools), filterBar(context)],
      PANELS.map((make) => make(context)),
    );
    main.after(detailsDrawer(context));
    store.subscribe(["sweep", "filter"], () => main.classList.toggle("sj-is-filtered", store.isFiltered));
    store.publish("sweep");
  }
}
