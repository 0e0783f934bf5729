const scheme = matchMedia("(prefers-color-scheme: dark)");
const colour = name => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
const SHARE = { tickformat: ".1~%", hoverformat: ".2%" };
const LEGEND_ABOVE = { orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "normal", itemwidth: 30 };

function plot(id, lines, { x, y, ...layout }) {
  const axis = more => ({ gridcolor: colour("rule"), zeroline: false, automargin: true, ...more });
  Plotly.react(id, lines, {
    paper_bgcolor: colour("card"), plot_bgcolor: colour("card"), margin: { l: 10, r: 10, t: 10, b: 10 },
    font: { color: colour("soft"), family: "system-ui, sans-serif" }, hoverlabel: { namelength: -1 },
    colorway: [colour("accent"), colour("wrong"), "#2fa37a", "#a970d9", "#d9a520", "#2bb3c9", "#d9639f", "#8a93a3"],
    xaxis: axis(x), yaxis: axis(y), uirevision: id, ...layout,
  }, { displayModeBar: false, responsive: true });
}

function byWindow(windows, key, name, more) {
  return { name, x: windows.map(one => one.window), y: windows.map(one => one[key]), mode: "lines", ...more };
}

function alarmMarks(windows, key) {
  return byWindow(windows, key, "alarm", { mode: "markers", marker: { color: colour("wrong"), size: 9 }, cliponaxis: false });
}

function driftLines(windows) {
  return [
    byWindow(windows, "noise", "noise", { fill: "tozeroy", fillcolor: `${colour("soft")}30`, line: { width: 0 } }),
    byWindow(windows, "pinned_divergence", "pinned", { line: { color: colour("doubt"), width: 1.5, dash: "dot" } }),
    byWindow(windows, "divergence", "rolling", { line: { color: colour("accent") } }),
    alarmMarks(windows.filter(one => one.alarm), "divergence"),
  ];
}

const windowAxis = windows => ({ tickformat: "d", ...(windows.length < 8 && { dtick: 1 }) });
