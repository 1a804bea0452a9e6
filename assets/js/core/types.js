/** The shapes that `kevui/ui/payloads.py` sends. Weights are arrays in option order, because objects reorder keys. */

/** @typedef {[kind: string, content: string | [string, StateNode][], omitted: number]} StateNode */

/**
 * @typedef {object} Rival One side of a dispute.
 * @property {string} author
 * @property {boolean} isYours
 * @property {boolean} isConfirmation
 * @property {string} text
 * @property {number[] | null} gold Null if the question can no longer hold it.
 */

/**
 * @typedef {object} Question
 * @property {string} id
 * @property {"noul" | "choice" | "score"} type
 * @property {string} text
 * @property {string[]} keys
 * @property {string[]} descriptions
 * @property {boolean} textOnly
 * @property {number[] | null} values
 * @property {number[] | null} gold
 * @property {number[] | null} base The gold that the file holds.
 * @property {string[]} heads The entries that a new correction supersedes.
 * @property {string} fingerprint
 * @property {string} input Names what a model reads, and so its prediction.
 * @property {"untouched" | "pending" | "saved" | "conflict" | "outside"} status
 * @property {string} reason
 * @property {Rival[]} rivals
 * @property {number[] | null} votes
 * @property {Prediction | null} recorded To show until the live model answers.
 * @property {boolean} isAsked Whether independent answers are wanted.
 * @property {boolean} isHidden Whether the server holds back its gold, predictions, votes and history.
 * @property {boolean} [isAnswering] Whether `gold` stands for the viewer's own answer.
 * @property {number[] | null} mine
 * @property {boolean} isMineCurrent False if the case has been sent round again since that answer.
 * @property {[labeler: string, answer: number[] | null][]} answers
 * @property {boolean} corrected
 * @property {boolean} reviewed
 */

/**
 * @typedef {object} Finding
 * @property {string} code
 * @property {"error" | "warning"} severity
 * @property {string} message
 * @property {string | null} file
 * @property {number | null} line
 * @property {string | null} case
 * @property {string | null} question
 */

/**
 * @typedef {object} Entry
 * @property {string} id
 * @property {string} kind
 * @property {string} author
 * @property {string} time Empty until the entry is on disk.
 * @property {string | null} [question]
 * @property {string | null} [note]
 * @property {string | null} [model]
 * @property {boolean | null} [flagged]
 * @property {[string, string] | null} [change]
 * @property {string | null} [answer]
 * @property {number | null} [wanted]
 * @property {boolean} [undone]
 * @property {boolean} [isBulk] Whether its action has other entries too.
 */

/** @typedef {{ref: string, id: string, preview: string}} Row */

/**
 * @typedef {object} CaseFields
 * @property {string} split
 * @property {boolean} isGone
 * @property {boolean} isNew Whether it is in the journal alone.
 * @property {string} fingerprint
 * @property {[string, string][]} chips
 * @property {[string, string][]} meta
 * @property {StateNode} state
 * @property {boolean} holdsSoftGold
 * @property {Question[]} questions
 * @property {Finding[]} findings
 * @property {[question: string, reason: string][]} doubts From the latest audit, most suspect first.
 * @property {[code: string, ref: string, id: string][]} twins
 * @property {Entry[]} history
 * @property {boolean} flagged
 * @property {boolean} reviewed
 * @typedef {Row & CaseFields} Case
 */

/**
 * @typedef {object} Action
 * @property {string} id
 * @property {string} data The dataset's handle.
 * @property {number} order
 * @property {string} author
 * @property {"correction" | "confirmation" | "flag" | "note" | "answer"} kind
 * @property {string} ref
 * @property {string} fingerprint
 * @property {string} [question]
 * @property {[string, number][]} [gold]
 * @property {[string, number][] | null} [base]
 * @property {string[]} [heads]
 * @property {[question: string, gold: [string, number][] | null][]} [shown] What a confirmation of the whole case saw.
 * @property {string} [model]
 * @property {string} [note]
 * @property {boolean} [flagged]
 */

/**
 * @typedef {object} Dataset
 * @property {string} handle
 * @property {string} name
 * @property {string | null} folder
 * @property {boolean} isCopy
 * @property {boolean} hasNewCases Whether a save would add or remove a row.
 * @property {string[]} notes
 * @property {string[]} files
 * @property {{name: string, cases: number, decisions: number}[]} splits
 * @property {[string, [string, number][]][]} facets
 * @property {Finding[]} problems
 * @property {number} problemCount
 */

/**
 * @typedef {object} News
 * @property {[epoch: string, number: number]} revision
 * @property {boolean} isWhole Whether any case may have changed, not only those in `marks`.
 * @property {[string, string[]][]} marks
 * @property {number} pending
 * @property {number} conflicts
 * @property {number} outside
 * @property {number} hidden How many cases have a decision that is hidden until the viewer answers it.
 * @property {boolean} isBlindMode
 * @property {boolean} isCounting Whether the counts may still be too low.
 * @property {[corrected: number, reviewed: number]} recent Of the viewer's last cases.
 */

/**
 * @typedef {object} Model
 * @property {string} run
 * @property {"off" | "finding" | "downloading" | "loading" | "ready" | "cancelled" | "failed"} phase
 * @property {string} name
 * @property {string} [shortName] The shortest that tells it from the other model.
 * @property {Model | null} [successor] One that is starting, to take its place, or that failed to.
 * @property {string | null} [standIn]
 * @property {[done: number, total: number] | null} [download]
 * @property {string | null} [device]
 * @property {string | null} [precision]
 * @property {number | null} [seconds]
 * @property {string | null} [error]
 * @property {Scoring | null} [scoring]
 */

/**
 * @typedef {object} Scoring
 * @property {string} title
 * @property {"running" | "done" | "stopped"} state
 * @property {number} done
 * @property {number} total
 * @property {number} errors
 * @property {number | null} secondsLeft
 */

/** @typedef {{p: number[] | null, error: string | null, fed: string | null}} Prediction */

/**
 * @typedef {object} Piece
 * @property {string} role
 * @property {number | null} option
 * @property {number} segment
 * @property {number} total
 * @property {[start: number, stop: number]} kept
 * @property {number} first Where in the piece `ids` begins.
 * @property {number[]} ids
 * @property {number[]} spans Each token's start and end in the piece's whole text, as code points.
 * @property {string} text The stretch of that text which these tokens come from.
 * @property {number} textStart
 */

/**
 * @typedef {object} Encoding
 * @property {string} question
 * @property {Piece[]} pieces
 * @property {Record<number, [text: string, entry: string, bytes: string]>} words By id.
 * @property {number[]} special The ids among them of special tokens.
 * @property {string[]} [branches] For a packed case, the digest of each question's row.
 * @property {number} length
 * @property {number} limit
 * @property {string | null} refusal
 * @property {string} digest
 * @property {number[]} positions
 * @property {"full" | "causal" | "segment"} attention
 * @property {boolean} optionsApart
 * @property {[code: string, message: string][]} findings
 */

/** @typedef {Record<string, string | number | null>} TokenSettings */

export {};
