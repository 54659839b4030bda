// The URL fragment names what is shown. Showing it only ever reads.

export const START = "#/";
export const MEMORY = "#/memory";

/** @param {string} id */
export const conversationLink = (id) => `#/conversations/${id}`;

export const shownConversation = () =>
  /^#\/conversations\/([\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})$/.exec(location.hash)?.[1];
