// Figures over time. They are kept by the page, from when it first saw them.

import {h} from './dom.js';

const keptSeconds = 15 * 60;
const leastSeconds = 60;
const gapSeconds = 15;

export class History {
  /** Each point is {at, ...figures}, with at in Unix seconds. */
  points = [];

  add(at, figures) {
    const last = this.points.at(-1);
    if (last && at <= last.at) return;
    if (last && at - last.at > gapSeconds) this.points.push({at: (at + last.at) / 2}); // breaks the line
    this.points.push({at, ...figures});
    while (this.points[0].at < at - keptSeconds) this.points.shift();
  }
}

export function sparkline(history, figure) {
  const values = history.points.slice(-30).map(point => point[figure]).filter(value => value !== undefined);
  const top = Math.max(...values);
  const points = values.map((value, i) => `${(30 - values.length + i) * 3},${(19 - 18 * value / top).toFixed(1)}`);
  return top > 0 && h('svg.spark', {viewBox: '0 0 88 20', 'aria-hidden': 'true'}, h('polyline', {points: points.join(' ')}));
}

const compact = new Intl.NumberFormat(undefined, {notation: 'compact', maximumSignificantDigits: 3});
const clock = seconds => new Date(seconds * 1000).toLocaleTimeString(undefined, {hourCycle: 'h23'});

/** A chart of series, each {figure, label, colour}. The colour names a custom property. */
export class Chart {
  #area = h('div.chart');
  #resizing = new ResizeObserver(() => this.#plot?.setSize(this.#size()));
  #plot;
  #ink;

  constructor(title, series, format) {
    Object.assign(this, {series, format, element: h('section.card', h('h2', title), this.#area)});
    this.#resizing.observe(this.#area);
  }

  show({points}) {
    const data = [points.map(point => point.at), ...this.series.map(({figure}) => points.map(point => point[figure] ?? null))];
    const ink = this.#colour('quiet');
    if (ink === this.#ink) return this.#plot.setData(data);
    // A canvas does not follow the style sheet, so a new theme needs a new plot.
    this.#plot?.destroy();
    this.#ink = ink;
    this.#plot = new uPlot(this.#options(), data, this.#area);
  }

  close() {
    this.#resizing.disconnect();
    this.#plot?.destroy();
  }

  #size = () => ({width: this.#area.clientWidth, height: 160});

  #colour(name) {
    const probe = this.#area.appendChild(h('i'));
    probe.style.color = `var(--${name})`;
    const {color} = getComputedStyle(probe);
    probe.remove();
    return color;
  }

  #options() {
    const {format} = this;
    const axis = {stroke: this.#ink, font: '11px system-ui, sans-serif', grid: {stroke: this.#colour('line'), width: 1}, ticks: {show: false}};
    return {
      ...this.#size(),
      padding: [8, 24, 0, 0],
      cursor: {y: false, drag: {x: false}},
      scales: {
        x: {range: ({data: [times]}) => {
          const end = times.at(-1) ?? Date.now() / 1000;
          return [Math.min(times[0] ?? end, end - leastSeconds), end];
        }},
        y: {range: (_, __, top) => [0, Math.max(4, top * 1.15)]},
      },
      axes: [
        {...axis, size: 26, space: 90, values: (_, ticks) => ticks.map(clock)},
        {...axis, size: 46, values: (_, ticks) => ticks.map(compact.format)},
      ],
      series: [
        {label: 'Time', value: (_, at) => (at == null ? 'now' : clock(at))},
        ...this.series.map(({label, colour}, i) => ({
          label, width: 2, dash: i ? [6, 3] : undefined, points: {show: false},
          stroke: this.#colour(colour), fill: i ? undefined : this.#colour(colour).replace(')', ', 0.12)').replace('rgb(', 'rgba('),
          value(plot, value, index, pointed) {
            const shown = pointed == null ? plot.data[index].at(-1) : value;
            return shown == null ? '–' : format(shown);
          },
        })),
      ],
    };
  }
}
