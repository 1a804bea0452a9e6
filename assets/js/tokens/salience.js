/** Salience: how far the prediction moves when each sentence or field of the state is taken out. */
/** @import {Effect, OfDecision, Salience} from "messages" */
/** @import {Parts} from "../core/base/dom.js" */
/** @import {Token} from "../core/widgets/token-spans.js" */
/** @import {Question} from "../core/work/cases.js" */
/** @import {SourceText} from "./source.js" */
import { el, fill, prose, whenChanged } from "../core/base/dom.js";
import { optionWords } from "../core/base/words.js";
import { Experiment } from "./experiment.js";
import { view } from "./view.js";

const LEVELS = [1, 2, 3, 4];
const LISTED = 8;
/** Less than this is not coloured, and the darkest shade takes ten times as much, so that noise never looks strong. */
const FAINT = 0.005;

/** @param {Parts} parts @param {SourceText} source */
export function mountSalience(parts, source) {
  const experiment = new Experiment("salience");
  const redraw = whenChanged();
  parts["salience-status"].append(experiment.status);

  /** @param {OfDecision | undefined} decision @param {Question | undefined} question @param {unknown} version @param {unknown} drawn */
  return (decision, question, version, drawn) => {
    const isOn = view.colour === "salience" && !view.compare;
    parts.salience.hidden = !isOn;
    const result = isOn && decision ? experiment.get(decision, version) : undefined;
    const effects = result?.parts ?? [];
    const most = Math.max(10 * FAINT, ...effects.map(({ moved }) => moved ?? 0));
    const level = (/** @type {Effect | undefined} */ effect) =>
      effect?.moved && effect.moved >= FAINT ? Math.ceil(LEVELS.length * effect.moved / most) : 0;
    redraw([result, drawn, experiment.asker.error], () => {
      for (const n of LEVELS) {
        source.light(
          `salient-${n}`,
          effects.filter((e) => level(e) === n).map(({ span }) => span),
        );
      }
      const refused = result?.isBusy ? undefined : effects.find(({ error }) => error);
      fill(parts["salience-parts"], [
        experiment.asker.failure(refused && `Some parts have no answer. ${refused.error}`),
        result && question && table(result, question, source),
      ]);
    });
    const effectOf = (/** @type {Token} */ { piece, span }) =>
      piece.role === "state" ? effects.find(({ span: [from, to] }) => from < span[1] && span[1] <= to) : undefined;
    return {
      key: isOn && JSON.stringify(effects.map(level)),
      effectOf,
      tint: isOn ? (/** @type {Token} */ token) => ` salient-${level(effectOf(token))}` : undefined,
    };
  };
}

/** @param {Salience} salience @param {Question} question @param {SourceText} source */
function table({ parts, top, isBusy }, question, source) {
  if (top === null) return null;
  if (!parts.length) return !isBusy && el("p", "quiet small", "The state is empty, so there is nothing to take out.");
  const ranked = parts.toSorted((a, b) => (b.moved ?? -1) - (a.moved ?? -1)).slice(0, LISTED);
  const rows = ranked.map(({ place, text, span, moved, lost, error }) => {
    const change = lost === null ? "–" : `${lost > 0 ? "−" : "+"}${Math.abs(lost).toFixed(3)}`;
    const cells = [
      prose("clipped", text.length < 12 && place ? `${place}: ${text}` : text),
      moved?.toFixed(3) ?? "refused",
      change,
    ];
    const row = el("tr", "", ...cells.map((cell) => el("td", "", cell)));
    row.title = [place, text, error].filter(Boolean).join("\n");
    row.onpointerenter = () => source.light("pointed", [span]) ?? source.reveal(span);
    return row;
  });
  const head = ["without", "moves", optionWords(question, top)[0]].map((name) => el("th", "", prose("clipped", name)));
  return el("table", "effects", el("tr", "", ...head), ...rows);
}
