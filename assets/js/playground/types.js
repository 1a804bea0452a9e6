/** The shapes of `kevui/workspace/playground.py`. */
/** @import {Prediction} from "../core/types.js" */

/** @typedef {[text: string, isJson: boolean]} Cell */

/**
 * @typedef {object} QuestionForm
 * @property {string} id
 * @property {string} type
 * @property {Cell} instructions
 * @property {[key: string, description: Cell, gold: string][]} options
 * @property {string | null} [pasted] What was wrong with it as it was pasted.
 * @property {string | null} [extra] Further fields, as JSON.
 */

/** @typedef {{state: Cell, questions: QuestionForm[]}} Form */
/** @typedef {{keys: string[], answer: Prediction | null, isRecorded: boolean}} Side */
/** @typedef {{problems: string[], now: Side | null, before: Side | null}} Played */
/** @typedef {{stateProblem: string | null, questions: Played[], request: string, isBusy: boolean}} Play */

export {};
