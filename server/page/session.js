// The token, which lives as long as the tab.

const KEY = "handsim.token";
const ending = new AbortController();

/** Aborts when the server refuses the token. Whatever repeats stops with it. */
export const session = ending.signal;
export const token = sessionStorage.getItem(KEY);

export function endSession() {
  sessionStorage.removeItem(KEY);
  ending.abort();
}

/** Loads the page anew, so that nothing of one user is left for the next. @param {string | null} next */
export function useToken(next) {
  if (next === null) sessionStorage.removeItem(KEY);
  else sessionStorage.setItem(KEY, next);
  location.reload();
}
