// Picks out the line under the pointer, without the cost of redrawing the chart.

const SVG = "http://www.w3.org/2000/svg";

export class Tracer {
  element = document.createElementNS(SVG, "svg");
  #path = document.createElementNS(SVG, "path");

  constructor() {
    this.element.classList.add("sj-tracer");
    this.element.append(this.#path);
  }

  /** `point` is that of plotly's hover event. Anything but a point of a trial's line clears it. */
  show(point) {
    this.#path.removeAttribute("d");
    if (point?.data.mode !== "lines") return;
    const { data, xaxis, yaxis, customdata: index } = point;
    const plotArea = { left: xaxis._offset, top: yaxis._offset, width: xaxis._length, height: yaxis._length };
    for (const [side, pixels] of Object.entries(plotArea)) this.element.style[side] = `${pixels}px`;
    const corners = [];
    for (let at = data.customdata.indexOf(index); data.customdata[at] === index; at++) {
      const corner = [xaxis.d2p(data.x[at]), yaxis.d2p(data.y[at])];
      if (corner.every(Number.isFinite)) corners.push(corner);
    }
    this.#path.setAttribute("d", `M${corners.join("L")}`);
  }
}
