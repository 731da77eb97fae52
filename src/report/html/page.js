// Draws each canvas from its data-chart attribute, which chart.cpp writes. Text reaches only the canvas.
"use strict";

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const number = (value) => value.toLocaleString("en-US", { maximumSignificantDigits: value < 1000 ? 3 : 6 });
const figure = (value) => number(value < 1000 ? value : Math.round(value));
const clip = (text) => (text.length > 56 ? `${text.slice(0, 20)}…${text.slice(-35)}` : text);

// 90, 99 and 99.9 are at 1, 2 and 3.
const nines = (percentile) => -Math.log10(1 - percentile / 100);
const percentileAt = (x) => (x === 0 ? "min" : `p${Number((100 - 100 * 10 ** -x).toFixed(2))}`);

function clock(seconds) {
  if (seconds < 120) return `${Number(seconds.toFixed(2))} s`;
  const whole = Math.round(seconds);
  const parts = [[Math.floor(whole / 3600), "h"], [Math.floor(whole / 60) % 60, "min"], [whole % 60, "s"]];
  return parts.filter(([count]) => count > 0).map((part) => part.join(" ")).join(" ");
}

function dataset(spec, series) {
  const ink = colour(series.colour);
  const marked = spec.across === "load" || (spec.across === "turn" && series.points.length <= 16);
  const data = series.points.map(([x, y, note, doubtful, invalid, xRange, yRange, tag]) => (
    { x: spec.across === "percentile" ? nines(x) : x, y, note, doubtful, invalid, xRange, yRange, tag }));
  const common = { label: clip(series.name), data, borderColor: ink, backgroundColor: ink };
  if (series.stroke === "bars") {
    const backgroundColor = spec.series.length > 1 ? `${ink}88` : ink;
    return { ...common, backgroundColor, type: "bar", grouped: false };
  }
  if (series.stroke === "front") {
    const glow = `${ink}30`;
    const dots = { pointRadius: 9, pointHoverRadius: 9, pointBorderWidth: 0, backgroundColor: glow };
    return { ...common, ...dots, borderColor: glow, borderWidth: 9, order: 1, clip: 10, isFront: true };
  }
  // A line cannot show a value that has a gap on both sides.
  const alone = (i) => (data[i - 1]?.y ?? null) === null && (data[i + 1]?.y ?? null) === null;
  return {
    ...common,
    ...(series.stroke === "area" ? { fill: "origin", backgroundColor: `${ink}26` } : {}),
    borderWidth: spec.across === "time" ? 1.5 : 2,
    borderDash: series.stroke === "dashed" ? [5, 4] : [],
    pointRadius: data.map((_, i) => (marked ? 4 + 3 * Boolean(data[i].invalid) : 2 * alone(i))),
    pointStyle: data.map((point) => (point.invalid ? "crossRot" : "circle")),
    pointBackgroundColor: data.map((point) => (point.doubtful ? colour("card") : ink)),
    clip: 8,
  };
}

// With room for the intervals, unless one would flatten the rest.
function reach(points, axis) {
  const max = Math.max(...points.map((point) => point[axis]));
  return Math.min(Math.max(max, ...points.map((point) => point[`${axis}Range`]?.[1] ?? 0)), 1.25 * max);
}

function xScale(spec, points) {
  const [min, max] = [Math.min, Math.max].map((pick) => pick(...points.map((point) => point.x)));
  const base = { type: "linear", title: { display: true, text: spec.xLabel }, grid: { display: false } };
  const ticks = { maxRotation: 0, maxTicksLimit: 8, includeBounds: false, callback: number };
  if (spec.across === "percentile") {
    const values = [0, 50, 90, 99, 99.9, 99.99].map(nines).filter((x) => x <= max + 1e-9);
    // A label that would run into the next one is left out.
    const afterBuildTicks = (axis) => {
      const pixels = (axis.chart.width - 100) / max;
      const fits = (value, i) => i + 1 === values.length || (values[i + 1] - value) * pixels >= 26;
      axis.ticks = values.filter(fits).map((value) => ({ value: Math.abs(value) }));
    };
    return { ...base, min: 0, max, afterBuildTicks, ticks: { ...ticks, autoSkip: false, callback: percentileAt } };
  }
  if (spec.across === "time") {
    const steps = [0.1, 0.25, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 86400];
    const stepSize = steps.find((step) => (max - min) / step < 7);
    const from = min < (max - min) / 10 ? 0 : min;
    return { ...base, min: from, max, ticks: { ...ticks, stepSize, maxTicksLimit: 11, callback: clock } };
  }
  if (spec.across === "length") {
    const margin = Math.max(spec.barWidth, 6 * spec.barWidth - (max - min) / 2);
    const from = min < (max - min) / 10 ? 0 : Math.max(min - margin, 0);
    // Chart.js would size the bars by their distance, which leaves out the empty bins.
    const afterUpdate = (axis) => {
      const pixels = (axis.chart.width - 60) * spec.barWidth / (axis.max - axis.min);
      for (const bars of axis.chart.data.datasets) bars.barThickness = Math.max(pixels - 1, 2);
    };
    return { ...base, offset: false, min: from, max: max + margin, afterUpdate, ticks: { ...ticks, precision: 0 } };
  }
  if (spec.across === "turn") return { ...base, min, max, ticks: { ...ticks, precision: 0 } };
  if (spec.spansRatios && min > 0 && max / min >= 8) {
    const values = [];
    for (let power = Math.ceil(Math.log2(min / 1.2)); 2 ** power <= max * 1.2; ++power) values.push(2 ** power);
    const afterBuildTicks = (axis) => { axis.ticks = values.map((value) => ({ value })); };
    return { ...base, type: "logarithmic", min: min / 1.2, max: max * 1.2, afterBuildTicks, ticks: { ...ticks, maxTicksLimit: 12 } };
  }
  const suggestedMax = Math.max(reach(points, "x"), ...spec.marks.map((mark) => Math.min(mark.y, 2 * max)));
  return { ...base, beginAtZero: true, suggestedMax, ticks };
}

// From zero, so that noise does not look like a trend; logarithmic where one stage would flatten the rest.
function yScale(spec, points) {
  const values = [...points, ...spec.levels].map((point) => point.y).filter((y) => y !== null);
  const [min, max] = [Math.min(...values), Math.max(...values)];
  const base = { grid: { drawBorder: false, drawTicks: false }, title: { display: spec.yLabel !== "", text: spec.yLabel } };
  const ticks = { padding: 8, maxTicksLimit: 6, callback: number };
  if (spec.unit === "replicas") return { ...base, min: 0, suggestedMax: max + 1, ticks: { ...ticks, precision: 0 } };
  if (spec.unit !== "ms" || min <= 0 || max / min < 20) return { ...base, min: 0, suggestedMax: Math.max(max, reach(points, "y")) || 1, ticks };

  const marks = [];
  for (let power = Math.floor(Math.log10(min)); power <= Math.ceil(Math.log10(max)); ++power) {
    marks.push(...(max / min > 1000 ? [1] : [1, 3]).map((step) => step * 10 ** power));
  }
  const [from, to] = [marks.filter((mark) => mark <= min).pop(), marks.find((mark) => mark >= max)];
  const afterBuildTicks = (axis) => {
    axis.ticks = marks.filter((mark) => mark >= from && mark <= to).map((value) => ({ value }));
  };
  const title = { display: true, text: "log scale", padding: 0 };
  return { ...base, type: "logarithmic", min: from, max: to, afterBuildTicks, title, ticks: { ...ticks, autoSkip: false } };
}

// Each where it covers no other.
function drawTags(chart) {
  const { ctx, scales } = chart;
  const taken = [];
  chart.data.datasets.forEach(({ data, borderColor }, index) => {
    ctx.fillStyle = borderColor;
    for (const { x, y, tag } of chart.isDatasetVisible(index) ? data : []) {
      const [left, top] = [scales.x.getPixelForValue(x) + 8, scales.y.getPixelForValue(y) - 7];
      if (!tag || taken.some((other) => Math.abs(other.left - left) < 26 && Math.abs(other.top - top) < 13)) continue;
      taken.push({ left, top });
      ctx.fillText(tag, left, top);
    }
  });
}

function annotations(spec) {
  return {
    beforeDraw({ ctx, chartArea: area, scales }) {
      ctx.save();
      ctx.font = `11px ${Chart.defaults.font.family}`;
      ctx.textAlign = "center";
      for (const band of spec.bands) {
        const left = Math.max(scales.x.getPixelForValue(band.from), area.left);
        const width = Math.min(scales.x.getPixelForValue(band.to), area.right) - left;
        ctx.fillStyle = colour("band");
        ctx.fillRect(left, area.top, Math.max(width - 1, 0), area.height);
        ctx.fillStyle = colour("muted");
        if (ctx.measureText(band.label).width < width + 4) ctx.fillText(band.label, left + width / 2, area.top - 4);
      }
      ctx.restore();
    },
    beforeDatasetsDraw(chart) {
      const { ctx, chartArea: area, scales } = chart;
      const pixel = (axis, value) => scales[axis].getPixelForValue(Math.max(value, scales[axis].min));
      ctx.save();
      ctx.beginPath();
      ctx.rect(area.left, area.top, area.width, area.height);
      ctx.clip();
      chart.data.datasets.forEach(({ data, borderColor }, index) => {
        ctx.strokeStyle = `${borderColor}99`;
        for (const { x, y, xRange, yRange } of chart.isDatasetVisible(index) ? data : []) {
          const [left, right] = (xRange ?? []).map((value) => pixel("x", value));
          const [bottom, top] = (yRange ?? []).map((value) => pixel("y", value));
          if (xRange) ctx.stroke(new Path2D(`M ${left} ${pixel("y", y) - 3} v 6 v -3 H ${right} v 3 v -6`));
          if (yRange) ctx.stroke(new Path2D(`M ${pixel("x", x) - 3} ${bottom} h 6 h -3 V ${top} h 3 h -6`));
        }
      });
      ctx.restore();
    },
    afterDatasetsDraw(chart) {
      const { ctx, chartArea: area, scales } = chart;
      ctx.save();
      ctx.font = `11px ${Chart.defaults.font.family}`;
      if (spec.leads) drawTags(chart);
      ctx.strokeStyle = colour("bad");
      ctx.setLineDash([2, 3]);
      for (const level of spec.levels) {
        const y = scales.y.getPixelForValue(level.y);
        ctx.stroke(new Path2D(`M ${area.left} ${y} H ${area.right}`));
        ctx.fillStyle = `${colour("card")}cc`;
        ctx.fillRect(area.left + 2, y - 16, ctx.measureText(level.label).width + 4, 14);
        ctx.fillStyle = colour("bad");
        ctx.fillText(level.label, area.left + 4, y - 5);
      }
      spec.marks.forEach((mark, row) => {
        const x = scales.x.getPixelForValue(mark.y);
        if (x > area.right) return;
        const width = ctx.measureText(mark.label).width;
        ctx.stroke(new Path2D(`M ${x} ${area.top} V ${area.bottom}`));
        ctx.fillStyle = colour("bad");
        ctx.fillText(mark.label, x + width + 8 < area.right ? x + 5 : x - width - 5, area.top + 12 + 14 * row);
      });
      ctx.restore();
    },
  };
}

function tooltipTitle(spec, { x, note }) {
  if (spec.across === "load") return [...note.split(" | "), `${figure(x)} ${spec.xLabel.toLowerCase()}`];
  return note ?? (spec.across === "time" ? clock(x) : percentileAt(x));
}

function draw(canvas) {
  const spec = JSON.parse(canvas.dataset.chart);
  const datasets = spec.series.map((series) => dataset(spec, series));
  const points = datasets.flatMap((each) => each.data);
  const swatch = (chart) => Chart.defaults.plugins.legend.labels.generateLabels(chart).map((item) => (
    { ...item, lineDash: datasets[item.datasetIndex].borderDash, lineWidth: datasets[item.datasetIndex].isFront ? 7 : 2 }));
  // A longer legend would leave no room for the chart. The tooltips name the series too.
  const legendLetters = datasets.reduce((sum, each) => sum + each.label.length + 5, 0);
  const legend = {
    display: datasets.length > 1 && legendLetters < (spec.leads ? 1200 : 420),
    position: "bottom",
    // The swatch is a flat box, whose two edges put their dashes in the same places at this width.
    labels: { boxWidth: 16, boxHeight: 0, padding: 8, generateLabels: swatch },
  };
  const callbacks = {
    title: ([item]) => tooltipTitle(spec, item.raw),
    label: (item) => `${item.dataset.label}: ${item.raw.y === null ? "-" : figure(item.raw.y)} ${spec.unit}`,
    afterLabel: ({ raw }) => (raw.yRange ? `95% interval: ${raw.yRange.map(figure).join(" to ")}` : ""),
  };
  return new Chart(canvas, {
    type: "line",
    data: { datasets },
    plugins: [annotations(spec)],
    options: {
      animation: false,
      maintainAspectRatio: false,
      layout: { padding: { top: spec.bands.length > 0 ? 16 : 8, right: 4 } },
      interaction: { mode: "nearest", axis: spec.across === "load" ? "xy" : "x", intersect: false },
      scales: { x: xScale(spec, points), y: yScale(spec, points) },
      plugins: { legend, tooltip: { callbacks } },
    },
  });
}

function drawAll() {
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  Chart.defaults.font.size = 11;
  Chart.defaults.color = colour("muted");
  Chart.defaults.borderColor = colour("rule");
  for (const canvas of document.querySelectorAll("canvas")) {
    Chart.getChart(canvas)?.destroy();
    draw(canvas);
  }
}

drawAll();
matchMedia("screen and (prefers-color-scheme: dark)").addEventListener("change", drawAll);
