// The box for trying a message. One text keeps one id, so that a second label corrects the first.
let tried = { text: null };

// RECORD has the service's own JSON paths, with a placeholder at each.
const recordOf = parts => JSON.parse(JSON.stringify(RECORD), (_, value) => typeof value === "string" ? parts[value] : value);
const reporting = work => async event => {
  event.preventDefault();
  try {
    $("outcome").textContent = await work() ?? "";
  } catch (error) {
    $("outcome").textContent = error.message;
  }
};

async function explain() {
  const why = await ask("explain", recordOf({ text: tried.text }));
  const reasons = (why.members.multinomial && !why.contributions.length ? why.members.multinomial : why);
  const shown = reasons.contributions.slice(0, 6), most = Math.max(...shown.map(one => Math.abs(one.lead)));
  const overridden = why.override === null ? "" : ` A moderator gave this text the label ${why.override}, and scorers answer that.`;
  $("verdict").replaceChildren(`${why.unsure ? "Unsure, but most likely " : ""}${why.label}`,
    element("small", {}, `${percent(why.probabilities[why.label])}${overridden}`));
  $("reasons").replaceChildren(...shown.map(one => bar(one.feature,
    `${Math.abs(one.lead).toFixed(2)} for ${one.lead < 0 ? reasons.runner_up : reasons.label}`,
    Math.abs(one.lead) / most, one.lead < 0 ? "against" : "")));
  $("ignored").textContent = listed("Unknown", why.ignored.filter(feature => /^[\p{L}\p{N}\p{M}]+$/u.test(feature)));
}

function offerLabels() {
  $("choices")?.replaceChildren(...(status?.classes ?? []).slice(0, 8).map(one => element("button",
    { type: "button", ariaPressed: String(one.label === tried.label), onclick: reporting(() => teach(one.label)) }, `It is ${one.name}`)));
}

async function teach(label) {
  await ask("learn", recordOf({ id: tried.id, text: tried.text, label }));
  tried.label = label;
  await refresh();
  offerLabels();
  await explain().catch(() => {});  // the label is safe, even if the model cannot score yet
  return `Labelled ${label}. Another label replaces this one.`;
}

$("try").onsubmit = reporting(async () => {
  if ($("text").value !== tried.text) {
    tried = { text: $("text").value, id: `page-${crypto.getRandomValues(new Uint32Array(3)).join("-")}` };
  }
  for (const id of ["verdict", "reasons", "ignored"]) $(id).replaceChildren();
  offerLabels();
  $("answer").hidden = false;
  await explain();
});
$("text").oninput = () => {  // or a click would label a text that is no longer shown
  $("answer").hidden = true;
  $("outcome").textContent = "";
};
$("text").onkeydown = event => { if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) $("try").requestSubmit(); };
$("teach")?.addEventListener("submit", reporting(() => {
  const typed = $("other").value.trim(), same = status?.classes.find(one => one.name.toLowerCase() === typed.toLowerCase());
  $("other").value = "";
  return teach(same ? same.label : typed);
}));
