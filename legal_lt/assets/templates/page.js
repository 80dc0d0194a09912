"use strict";
// Users' text reaches the page only as text nodes and attribute values, never as markup.
const $ = (id) => document.getElementById(id);
const { labels, standings, standingOf, steps, step } = JSON.parse($("schema").textContent);
const cases = readCases();
const chosen = new Set(); // the labels that a case must have
let shown = [], opened = null;

function readCases() {
  const all = [], byId = new Map();
  for (const script of document.querySelectorAll("script.case")) {
    const part = JSON.parse(script.textContent);
    if (!(part.continues && byId.has(part.id))) {
      byId.set(part.id, { id: part.id, meta: new Map(part.meta), sentences: [] });
      all.push(byId.get(part.id));
    }
    for (const [gap, text, section, rank, hits] of part.sentences) {
      byId.get(part.id).sentences.push({
        gap, text, section, rank,
        hits: hits.map(([label, score, lastStep, ...spans]) => ({ label, score, lastStep, spans })),
      });
    }
    script.remove();
  }
  return all;
}

function make(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else if (value) node.setAttribute(name, value);
  }
  for (const child of children.flat()) if (child) node.append(child);
  return node;
}

// Appends nodes from an iterator, a hundred at a time, whenever the last one comes into view.
function fill(parent, nodes) {
  parent.watcher?.disconnect();
  parent.replaceChildren();
  const watcher = (parent.watcher = new IntersectionObserver((seen) => seen.some((each) => each.isIntersecting) && more()));
  function more() {
    watcher.disconnect();
    for (let count = 0; count < 100; count++) {
      const { value, done } = nodes.next();
      if (done) return;
      parent.append(value);
    }
    watcher.observe(parent.lastChild);
    return true;
  }
  parent.more = more;
  more();
}

const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const about = (label) => [...new Set([label.id, label.title, label.english, label.description])].filter(Boolean).join("\n");
const language = (text) => (/[\u3040-\u30ff]/.test(text) ? "ja" : /[\u4e00-\u9fff]/.test(text) ? "zh" : "");
const dot = (rank) => make("i", { class: `dot ${standings[rank]}`, role: "img", "aria-label": standings[rank] });
const nameOf = (each) => each.meta.get("case_number") ?? each.id;

// A function from a sentence to its labels under the present threshold and speaker.
function counted() {
  const level = $("threshold").valueAsNumber, voice = $("voice").value;
  return ({ hits, rank }) => (voice && !voice.includes(standings[rank]) ? [] : hits.filter((hit) => hit.lastStep >= level));
}

function update() {
  const hitsOf = counted(), query = $("search").value.trim().toLowerCase(), totals = labels.map(() => 0);
  const matches = (text) => text.toLowerCase().includes(query);
  shown = cases.filter((each) => {
    each.elements = new Map(); // label → its strongest standing
    for (const sentence of each.sentences)
      for (const { label } of hitsOf(sentence))
        each.elements.set(label, Math.max(sentence.rank, each.elements.get(label) ?? 0));
    if (cases.length === 1) return true;
    if (![...chosen].every((label) => each.elements.has(label))) return false;
    return !query || [each.id, ...each.meta.values()].some(matches) || each.sentences.some(({ text }) => matches(text));
  });
  if (cases.length === 1) for (const { label } of cases[0].sentences.flatMap(hitsOf)) totals[label]++;
  else for (const each of shown) for (const label of each.elements.keys()) totals[label]++;
  drawControls(totals);
  const stays = shown.includes(opened);
  opened = stays ? opened : shown[0];
  fill($("rows"), rows());
  drawCase();
  if (!stays) reveal();
}

function drawControls(totals) {
  const level = $("threshold").valueAsNumber, all = plural(cases.length, "case");
  const ends = [Math.min, Math.max].map((pick) => pick(...labels.map((label) => label.logit)) + level * step);
  const range = [...new Set(ends.map((logit) => (1 / (1 + Math.exp(-logit))).toFixed(2)))].join("–");
  $("level").textContent = $("threshold").ariaValueText = labels.length ? range : "";
  $("count").textContent = cases.length === 1 ? plural(cases[0].sentences.length, "sentence")
    : shown.length === cases.length ? all : `${shown.length.toLocaleString("en")} of ${all}`;
  $("reset").disabled = !(level || chosen.size || $("search").value || $("voice").value);
  totals.forEach((total, label) => {
    const chip = $("labels").children[label];
    chip.lastChild.textContent = total.toLocaleString("en");
    chip.classList.toggle("none", !total);
    chip.hidden = cases.length === 1 && !total && !chosen.has(label);
    chip.setAttribute("aria-pressed", chosen.has(label));
    $("columns").children[label + 1].classList.toggle("chosen", chosen.has(label));
  });
}

function* rows() {
  for (const each of shown) {
    const facts = ["date", "cause"].map((key) => each.meta.get(key)).filter(Boolean).join(" · ");
    const button = make("button", { type: "button", title: each.id, tabindex: "-1" },
      make("span", {}, each.meta.get("case_number") ?? each.id.split(/[\\/](?=[^\\/]+\.[a-z]+$)/i).pop()),
      make("span", { class: "soft" }, facts || plural(each.sentences.length, "sentence")));
    const cells = labels.map(({ title }, label) => {
      const rank = each.elements.get(label), has = rank !== undefined;
      return make("td", { class: chosen.has(label) && "chosen", title: has && `${title}: ${standings[rank]}` }, has && dot(rank));
    });
    const row = make("tr", { onclick: (event) => open(each, row, event.target.closest("td")?.cellIndex - 1) }, make("th", { scope: "row" }, button), cells);
    if (each === opened || each === shown[0]) button.tabIndex = 0;
    row.classList.toggle("open", each === opened);
    yield row;
  }
}

function open(each, row, label) {
  opened = each;
  $("rows").querySelector(".open")?.classList.remove("open");
  for (const button of $("rows").querySelectorAll("[tabindex='0']")) button.tabIndex = -1;
  row.classList.add("open");
  row.querySelector("button").tabIndex = 0;
  row.querySelector("button").focus();
  drawCase();
  reveal(label);
}

// Scrolls to the evidence for `label`, or else for the first chosen label, or else to the top.
function reveal(label) {
  $("reader").scrollTop = 0;
  if (!opened?.elements.has(label) || (chosen.size && !chosen.has(label))) [label] = chosen;
  if (!opened?.elements.has(label)) return;
  const find = () => $("reader").querySelector(`.${standings[opened.elements.get(label)]} [data-label="${label}"]`);
  while (!find() && $("reader").lastChild.more());
  $("reader").scrollTop = find().offsetTop - $("reader").clientHeight / 3;
}

function drawCase() {
  if (!opened) return $("reader").replaceChildren(make("p", { class: "soft" }, "No case matches. Lower the threshold, or reset the filters."));
  const facts = [...opened.meta].filter(([key]) => key !== "case_number");
  if (nameOf(opened) !== opened.id) facts.push(["source", opened.id]);
  const body = make("div", { lang: language(opened.sentences.slice(0, 20).map(({ text }) => text).join("")) });
  fill(body, passages(opened.sentences));
  const list = facts.map(([key, value]) => make("div", {}, make("dt", {}, key), make("dd", {}, value)));
  $("reader").replaceChildren(make("h2", {}, nameOf(opened)), make("dl", {}, list), body);
}

// Sentences without a label run on as they were written; each of the others stands beside its labels.
function* passages(sentences) {
  const hitsOf = counted();
  let section = null, plain = "";
  function* flush() {
    if (plain) yield make("div", { class: "passage" }, make("p", {}, plain.trim()));
    plain = "";
  }
  for (const sentence of sentences) {
    const hits = hitsOf(sentence).filter(({ label }) => !chosen.size || chosen.has(label));
    if (hits.length || sentence.section !== section || plain.length > 5000) yield* flush();
    if (sentence.section !== section) yield make("h3", { class: standings[standingOf[sentence.section] ?? 0], lang: "en" }, sentence.section);
    section = sentence.section;
    if (hits.length) yield passage(sentence, hits.sort((a, b) => b.score - a.score));
    else plain += sentence.gap + sentence.text;
  }
  yield* flush();
}

function passage({ text, rank }, hits) {
  const line = make("p", {}), markAll = () => mark(line, text, hits);
  const tags = hits.map((hit) => {
    const label = labels[hit.label], markOwn = () => mark(line, text, [hit]);
    const events = { onmouseenter: markOwn, onfocus: markOwn, onclick: markOwn, onmouseleave: markAll, onblur: markAll };
    return make("button", { type: "button", class: "tag", "data-label": `${hit.label}`, title: about(label), ...events }, dot(rank),
      make("span", {}, label.title, label.english !== label.title && make("small", { lang: "en" }, label.english)),
      make("data", {}, hit.score.toFixed(2)));
  });
  markAll();
  return make("div", { class: `passage hit ${standings[rank]}` }, line, make("div", { class: "tags" }, tags));
}

function mark(line, text, hits) {
  const characters = [...text], marked = characters.map(() => false); // spans count code points
  for (const [start, end] of hits.flatMap((hit) => hit.spans)) marked.fill(true, start, end);
  let at = 0;
  // The model reads Chinese by characters, and people read it by words.
  for (const { segment } of text.length < 2000 && Intl.Segmenter ? new Intl.Segmenter("zh", { granularity: "word" }).segment(text) : []) {
    const start = at;
    at += [...segment].length;
    if (marked.slice(start, at).includes(true)) marked.fill(true, start, at);
  }
  line.replaceChildren();
  for (let start = 0, end = 0; start < characters.length; start = end) {
    while (marked[end] === marked[start]) end++;
    const run = characters.slice(start, end).join("");
    line.append(marked[start] ? make("mark", {}, run) : run);
  }
}

$("columns").append(make("th", { scope: "col" }, "Case"));
labels.forEach((label, at) => {
  const onclick = () => {
    if (!chosen.delete(at)) chosen.add(at);
    update();
    reveal(at);
  };
  const lang = language(label.title);
  $("labels").append(make("button", { type: "button", title: about(label), lang, onclick }, label.title, make("b", {})));
  $("columns").append(make("th", { scope: "col", title: about(label), lang }, make("span", {}, label.title)));
});
Object.assign($("threshold"), { min: -steps, max: steps, value: 0 });
$("threshold").oninput = $("voice").oninput = $("search").oninput = update;
$("reset").onclick = () => {
  chosen.clear();
  $("threshold").value = 0;
  $("voice").value = $("search").value = "";
  update();
};
$("rows").onkeydown = (event) => {
  const neighbour = { ArrowDown: "nextSibling", ArrowUp: "previousSibling" }[event.key];
  if (!neighbour) return;
  event.preventDefault();
  event.target.closest("tr")[neighbour]?.click();
};
const anySentence = (test) => cases.some((each) => each.sentences.some(test));
$("overview").hidden = $("search").hidden = cases.length < 2;
$("voices").hidden = !anySentence(({ rank }) => rank);
$("words").hidden = !anySentence(({ hits }) => hits.some(({ spans }) => spans.length));
update();
