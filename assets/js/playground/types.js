/** The shapes of `kevui/workspace/playground.py`. */
/** @import {Prediction} from "../core/types.js" */

/** @typedef {[text: string, isJson: boolean]} Cell */

/** @typedef {[key: string, description: Cell, gold: string]} OptionForm */

/**
 * @typedef {object} QuestionForm
 * @property {string} id
 * @property {string} type
 * @property {Cell} instructions
 * @property {OptionForm[]} options
 * @property {boolean} [textOnly]
 * @property {boolean} [isList] Whether its options were a list of names, which they stay until one is described.
 * @property {number[] | null} [values] What a score's levels are worth.
 * @property {[place: number, option: OptionForm][]} [removed] The options that can be put back, the latest last.
 * @property {string | null} [pasted] What was wrong with it as it was pasted.
 * @property {string | null} [extra] Further fields, as JSON.
 */

/** @typedef {{state: Cell, questions: QuestionForm[]}} Form */
/** @typedef {{keys: string[], answer: Prediction | null, isRecorded: boolean}} Side */
/** @typedef {{problems: string[], now: Side | null, before: Side | null}} Played */
/** @typedef {{stateProblem: string | null, questions: Played[], request: string, isBusy: boolean}} Play */

export {};
