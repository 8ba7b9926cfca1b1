// Finding names by their words, whatever their case, accents and separators.

/** @param {string} text */
export function folded(text) {
  const plain = /^[ -~]*$/.test(text) ? text : text.normalize("NFD").replace(/\p{M}/gu, "");
  return plain.toLowerCase().replace(/[\s_\-/\\]+/g, "");
}

/**
 * A test of folded names. "smith granny" and "grannysmith" both find Granny-Smith.
 * @param {string} typed
 * @returns {(name: string) => boolean}
 */
export function matcher(typed) {
  const words = typed.split(/\s+/).map(folded);
  return (name) => words.every((word) => name.includes(word));
}
