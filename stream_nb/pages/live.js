// Whatever came from a message or a label enters the page as a text node, and never reaches Plotly.
const $ = id => document.getElementById(id);
const DASH = "\u2013";
const count = value => Math.round(value).toLocaleString("en");
const percent = share => share === null ? DASH : `${(100 * share).toFixed(1)}%`;
const listed = (heading, words) => words.length ? `${heading}: ${words.slice(0, 5).join(", ")}` : "";
let status = null, drift = null;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function bar(word, figure, length, className = "") {
  const style = `--length: ${Math.round(100 * Math.max(0, length || 0))}%`;
  return element("li", { style, className }, element("span", {}, word), element("small", {}, figure));
}

// Rebuilding what has not changed would drop the reader's selection.
function fill(id, children) {
  const fresh = element("div", {}, ...children);
  if (fresh.innerHTML !== $(id).innerHTML) $(id).replaceChildren(...fresh.childNodes);
}

async function ask(route, body) {
  const token = sessionStorage.getItem("token");
  const headers = { "Content-Type": "application/json", ...token && { Authorization: `Bearer ${token}` } };
  const sent = body && { method: "POST", body: JSON.stringify(body) };
  const answer = await fetch(route, { signal: AbortSignal.timeout(20000), headers, ...sent });
  const content = await answer.json();
  $("unlock").hidden = answer.status !== 401;
  if (!answer.ok) throw new Error(content.detail);
  return content;
}

function showFindings(findings) {
  fill("findings", findings.map(one => element("div", { className: one.level }, element("b", {}, one.title), " ", one.detail)));
}

function tile(id, figure, note, lines, x, y) {
  $(`${id}-tile`).className = status.findings.some(one => one.about === id && one.level === "alarm") ? "alarm" : "";
  $(`${id}-figure`).textContent = figure;
  $(`${id}-note`).textContent = $(`${id}-note`).title = note;
  const font = { size: 10, color: colour("soft"), family: "system-ui, sans-serif" };
  plot(id, lines, {
    x: { showgrid: false, nticks: 4, tickangle: 0, fixedrange: true, ...x }, y: { nticks: 5, ticksuffix: " ", fixedrange: true, ...y },
    font, showlegend: true, legend: LEGEND_ABOVE, hovermode: "x unified", margin: { l: 10, r: 14, t: 24, b: 10 },
  });
}

function showTiles() {
  const { series, readers, rates } = status, times = series.time.map(seconds => new Date(1000 * seconds));
  const line = (key, name, tone) => ({ name, x: times, y: series[key], mode: "lines", line: { color: colour(tone) } });
  const last = times.at(-1) ?? new Date(), first = new Date(Math.min(times[0] ?? last, last - 15000));
  const clock = { type: "date", tickformat: "%H:%M:%S", range: [first, last] };
  const amounts = { rangemode: "nonnegative", tickformat: "~s", hoverformat: ",.0f", autorangeoptions: { include: [0, 4] } };
  const waiting = reader => readers[reader] ? count(readers[reader].lag) : DASH;
  const wait = Math.max(0, ...Object.values(readers).map(one => one.wait_seconds));
  tile("throughput", `${count(rates.scored)}/s`, `messages scored, and ${count(rates.learned)}/s labels read`,
    [line("scored", "messages", "accent"), line("learned", "labels", "right")], clock, amounts);
  tile("lag", `${count(wait)} s`, `${waiting("scorers")} messages and ${waiting("learners")} labels wait`,
    [line("messages_lag", "messages", "accent"), line("labels_lag", "labels", "right")], clock, amounts);
  const checked = drift.labels ? `on the last ${count(drift.labels)} labels; log loss ${drift.log_loss.toFixed(3)}` : "no labels checked yet";
  tile("accuracy", percent(drift.accuracy), checked, [line("accuracy", "last 200 labels", "accent")], clock,
    { ...SHARE, autorangeoptions: { include: [0.9, 1], clipmin: series.accuracy.some(one => one !== null) ? 0 : 0.9, clipmax: 1.005 } });
  const floor = drift.problem ? `not tracked: ${drift.problem}`
    : drift.divergence === null ? `${count(drift.window * drift.size + drift.filled)} of the first ${count(2 * drift.size)} messages`
    : `noise ${drift.noise.toFixed(4)}; ${percent(drift.coverage)} of words known`;
  tile("drift", drift.divergence?.toFixed(4) ?? DASH, floor, driftLines(drift.history).map(one => ({ ...one, showlegend: one.name !== "alarm" })),
    windowAxis(drift.history), { rangemode: "tozero", tickformat: ".2~r", autorangeoptions: { include: 0.01 } });
}

function showMovedWords() {
  const shown = drift.last_alarm, rising = shown?.rolling.rising.slice(0, 10) ?? [];
  const most = Math.max(...rising.map(one => one.share));
  $("rising-note").textContent = !shown ? "None has risen by more than chance explains."
    : `Share of messages, before and ${drift.alarm ? "now" : `at the last alarm, ${new Date(shown.time_ms).toLocaleString()}`}.`;
  fill("rising", rising.map(one => bar(one.word, `${percent(one.reference_share)} \u2192 ${percent(one.share)}`, one.share / most)));
  fill("falling", [listed("Falling", shown?.falling_words ?? [])]);
  fill("new", [listed("New in the last window", drift.new_words)]);
}

function show() {
  const pin = status.pinned_version === null ? [] : [`scorers pinned at ${count(status.pinned_version)}`];
  const labels = status.classes.reduce((sum, one) => sum + one.count, 0);
  fill("facts", [[status.roles.join(" and "), status.scoring ?? "no model yet", `version ${count(status.version)}`, ...pin,
    `${count(labels)} labels`, `${count(status.vocabulary_size)} features`].join(" \u00b7 ")]);
  showFindings(status.findings);
  showTiles();
  showMovedWords();
}

async function refresh() {
  try {
    [status, drift] = await Promise.all([ask("status"), ask("drift")]);
  } catch (error) {
    if (!$("unlock").hidden) return showFindings([{ level: "notice", title: "This page needs the token.", detail: `The service says: ${error.message}.` }]);
    return showFindings([{ level: "alarm", title: "This process does not answer.", detail: `The figures below are old. ${error.message}` }]);
  }
  show();
}

async function refreshTopWords() {
  const classes = await ask("top-words").catch(() => null);
  if (!classes) return;
  $("top-note").textContent = classes.length ? "What most sets each class apart." : "These need labels of two classes.";
  fill("top", classes.map(one => element("div", {},
    element("h3", {}, one.name, element("small", {}, `${count(one.count)} labels`)),
    element("ol", {}, ...one.words.map(([word, lead]) => bar(word, lead.toFixed(1), lead / one.words[0][1]))))));
}

async function repeat(work, milliseconds) {
  try {
    if (!document.hidden) await work();
  } finally {
    setTimeout(repeat, milliseconds, work, milliseconds);
  }
}

$("unlock").onsubmit = event => {
  event.preventDefault();
  sessionStorage.setItem("token", $("token").value.trim());
  $("token").value = "";
  refresh().then(refreshTopWords);
};
repeat(refresh, 1000);
repeat(refreshTopWords, 3000);
scheme.addEventListener("change", () => status && show());
