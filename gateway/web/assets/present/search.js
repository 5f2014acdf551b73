// Finding questions by their words, and by their likeness to another.
/** @import { Question } from "../client/types.js" */

const LEAST_LIKENESS = 0.35;

/** @type {(text: string) => string} */
const fold = (text) =>
  text
    .normalize("NFD")
    .replace(/\p{Mn}/gu, "")
    .toLowerCase();

/** @type {WeakMap<Question, string>} */
const folded = new WeakMap();

/**
 * Matches questions whose text and name hold every word, whatever the case or accents.
 * @param {string} search
 * @returns {(question: Question) => boolean}
 */
export function matcher(search) {
  const words = fold(search).split(/\s+/).filter(Boolean);
  if (words.length === 0) return () => true;
  return (question) => {
    const text = folded.get(question) ?? fold(`${question.text} ${question.name ?? ""}`);
    folded.set(question, text);
    return words.every((word) => text.includes(word));
  };
}

/**
 * Runs of three letters, which need no word boundaries and forgive endings and typing errors.
 * @param {string} text
 */
function trigrams(text) {
  const letters = fold(text)
    .replace(/[^\p{L}\p{N}]+/gu, " ")
    .trim();
  const runs = new Set();
  for (let start = 0; start === 0 || start + 3 <= letters.length; start++) runs.add(letters.slice(start, start + 3));
  return runs;
}

/**
 * The candidates that read most like `question`, the likest first.
 * @type {(question: Question, candidates: Question[], most: number) => Question[]}
 */
export function similarTo(question, candidates, most) {
  const own = trigrams(question.text);
  return candidates
    .map((candidate) => {
      const other = trigrams(candidate.text);
      let shared = 0;
      for (const run of other) if (own.has(run)) shared++;
      return { candidate, likeness: (2 * shared) / (own.size + other.size) };
    })
    .filter(({ likeness }) => likeness >= LEAST_LIKENESS)
    .sort((a, b) => b.likeness - a.likeness)
    .slice(0, most)
    .map(({ candidate }) => candidate);
}
